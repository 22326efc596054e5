sourcefit_module(mesh USES base)
