gpuvane_test(importers)
