sourcefit_module(verification USES fem)
