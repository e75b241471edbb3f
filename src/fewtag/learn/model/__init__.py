"""The default model: `FewShotTagger` and its parts."""
