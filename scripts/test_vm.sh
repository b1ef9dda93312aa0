#!/usr/bin/env bash
# Usage: test_vm.sh BUILD_DIR [PYTEST_OPTION...]
# Runs tests/vm on Debian's kernel under QEMU, which needs no KVM. Needs Debian on x86-64.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$(realpath "$1")
vm=$build/vm

scripts/apt_install.sh qemu-system-x86 python3

# The kernel and the guest's shell are only unpacked, so the machine's own stay as they are.
if [ ! -f "$vm/kernel" ]; then
  rm -rf "$vm" && mkdir -p "$vm/apt/lists/partial"
  options=(-qq -o Dir::State::Lists="$vm/apt/lists" -o Dir::Cache="$vm/apt" -o APT::Sandbox::User="$(id -un)")
  apt-get "${options[@]}" update
  kernel=$(apt-cache "${options[@]}" depends linux-image-cloud-amd64 | sed -n 's/.*Depends: \(linux-image-.*\)/\1/p')
  if [ -z "$kernel" ]; then
    echo "apt knows no linux-image-cloud-amd64; these tests need Debian on x86-64" >&2
    exit 1
  fi
  (cd "$vm/apt" && apt-get "${options[@]}" download "$kernel" busybox-static)
  for package in "$vm"/apt/*.deb; do dpkg-deb --extract "$package" "$vm/apt/files"; done
  find "$vm/apt/files" -path '*/bin/busybox' -exec cp {} "$vm/busybox" \;
  cp "$vm"/apt/files/boot/vmlinuz-* "$vm/kernel"
  rm -rf "$vm/apt"
fi

# The guest's whole file system: BusyBox, this machine's Python with its libraries, gpuvane and the simulator.
root=$vm/root
rm -rf "$root" && mkdir -p "$root"/{bin,dev,etc,proc,sys,tmp,usr/bin,opt/lib/site-packages}
cp "$vm/busybox" "$build/gpuvane" "$root/bin"
cp "$build/sim/libnvidia-ml.so.1" "$root/opt/lib"
cp "$build/sim/libfake_cuda.so" tests/support/fake_cuda.py "$root/opt/lib/site-packages"
cp tests/vm/guest/*.py "$root/opt"
install tests/vm/guest/init "$root/init"
cp /usr/bin/python3 "$root/usr/bin"
library=$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
tar -C / --exclude='config-*' --exclude=test -cf - "${library#/}" | tar -C "$root" -xf -
ldd /usr/bin/python3 "$library"/lib-dynload/_ctypes.*.so "$build/gpuvane" "$build"/sim/lib{nvidia-ml.so.1,fake_cuda.so} |
  sed -n 's|^\s.*\s\(/\S*\) (0x.*|\1|p; s|^\s\(/\S*\) (0x.*|\1|p' | sort -u | xargs cp --parents -t "$root"
chmod -R a+rX "$root"
(cd "$root" && find . | "$vm/busybox" cpio -o -H newc -R 0:0 >"$vm/initramfs" 2>/dev/null)
rm -rf "$root"

GPUVANE_BUILD=$build pytest "${@:2}" tests/vm/check_*.py
