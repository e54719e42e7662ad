"""The baselines of the VQA paper (Antol et al., ICCV 2015)."""
