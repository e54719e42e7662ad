"""TubeR (Zhao et al., 2022): action tubes from the motion stream's grid."""
