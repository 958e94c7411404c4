"""Study files, presets, the run, saved models and reports."""
