gpuvane_library(analysis PUBLIC gpuvane_model gpuvane_text)

# At -O2, GCC stops inlining the reading of a value in so large a unit, which costs a long log a third of its time.
target_compile_options(gpuvane_analysis PRIVATE $<$<CONFIG:Release>:-O3>)
