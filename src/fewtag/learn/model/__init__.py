"""The default model: experts on the blocks of the features, and their combiner."""
