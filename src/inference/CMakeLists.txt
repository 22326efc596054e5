sourcefit_module(inference USES fem priors)
file(GLOB in_time CONFIGURE_DEPENDS transient/*.cpp)
target_sources(sourcefit_inference PRIVATE ${in_time})
