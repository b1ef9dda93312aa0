gpuvane_test(recording SOURCES compressed_frames_test.cc recording_test.cc)
