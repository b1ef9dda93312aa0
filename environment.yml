# The build environment that `make` creates. GCC 15 on the glibc 2.17 sysroot gives a binary that runs on old servers.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx_linux-64 15.*
  - sysroot_linux-64 2.17.*
  - cmake 4.*
  - ninja 1.*
  - ccache 4.*
  - patchelf 0.*
  # Libraries (`pip install` reads this section too)
  - cpp-expected 1.3.*
  - fmt 12.*
  - nlohmann_json 3.12.*
  - tomlplusplus 3.3.*
  - utfcpp 4.*
  - zstd 1.5.*
  - zstd-static 1.5.*
  # The Python package
  - nanobind 2.12.*
  # Tests
  - cuda-nvml-dev 13.2.*
  - gtest 1.17.*
  - gmock 1.17.*
  - rapidcheck 2023.4.*
  - python 3.12.*
  - pip
  - pytest 9.*
  - pytest-xdist 3.*
  - pandas 3.*
  - nvidia-ml-py 13.595.*
  # Lint. clang-tidy takes its built-in headers from clang-22.
  - clang-tools 22.*
  - clang-22
  - ruff 0.16.*
  - mypy 1.20.*
