sourcefit_module(io/file USES base)
