"""The treasure models of Lin, Xing and Liu (2022)."""
