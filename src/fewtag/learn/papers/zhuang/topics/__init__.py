"""Topic models of count features, with labels: Zhuang et al. (2013)."""
