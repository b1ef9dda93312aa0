gpuvane_test(analysis)
target_compile_definitions(analysis_test PRIVATE FINDINGS_PAGE="${PROJECT_SOURCE_DIR}/docs/findings.md")
