gpuvane_library(analysis PUBLIC gpuvane_model gpuvane_text)

# In a unity build this layer is so large that GCC at -O2 stops inlining the reading of a value. That makes the report
# of a long log a third slower.
target_compile_options(gpuvane_analysis PRIVATE $<$<CONFIG:Release>:-O3>)
