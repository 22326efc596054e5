sourcefit_module(regression USES network)
