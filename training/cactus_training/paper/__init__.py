"""Training as the paper describes it: filters by a CRBM, and every output layer by least squares."""
