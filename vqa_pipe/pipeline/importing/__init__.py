"""The `import` stage: region features that other tools computed, written as a regions stream."""
