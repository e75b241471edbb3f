"""Files with more than one ordinary picture holds: deep samples, many bands, or several pages."""
