"""Runs transformer weights on ONNX Runtime, in int8 where that checks out."""
