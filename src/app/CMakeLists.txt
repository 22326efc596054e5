sourcefit_module(app USES regression recovery verification report)
