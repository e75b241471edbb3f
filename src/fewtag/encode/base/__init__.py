"""What all encoders share: their base class, and the kinds of block that they make."""
