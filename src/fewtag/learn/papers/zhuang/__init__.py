"""Zhuang, Gao, Luo and Lin 2013."""
