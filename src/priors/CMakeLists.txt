sourcefit_module(priors USES base)
