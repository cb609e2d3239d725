"""The default search: stages of many kinds, in which closed-form readouts absorb what is easy."""
