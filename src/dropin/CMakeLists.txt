gpuvane_library(dropin
  SOURCES
    intel_gpu_top_json.cc
    smi_csv.cc
    smi_names.cc
  PUBLIC gpuvane_backends gpuvane_text)
gpuvane_optimize_for_size(gpuvane_dropin)
