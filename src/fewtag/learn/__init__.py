"""Arrays in, arrays out: graphs, models, calibration, selection and metrics."""
