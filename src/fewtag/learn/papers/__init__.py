"""The methods of Loeff et al. (2009) and Zhuang et al. (2013), as published."""
