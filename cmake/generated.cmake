# The script writes NAME.h from the files under the folder that have one of the suffixes that follow.
function(generate name script folder)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${folder}/* OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS ${patterns})
  set(stem ${PROJECT_BINARY_DIR}/generated/${name})
  file(GENERATE OUTPUT ${stem}.inputs CONTENT "${inputs}") # they are too many for a Windows command line
  add_custom_command(
    OUTPUT ${stem}.h
    COMMAND ${CMAKE_COMMAND} -DSTEM=${stem} -DSOURCE=${PROJECT_SOURCE_DIR}/${folder} -P ${PROJECT_SOURCE_DIR}/${script}
    DEPENDS ${inputs} ${stem}.inputs ${script}
    VERBATIM)
  target_sources(core PRIVATE ${stem}.h)
endfunction()

# Cache keys cover cuweld's own code, so that one version never reads another's entries.
generate(build_id cmake/build_id.cmake src .c .h .cuh .py)
# The Python scripts that the core runs are compiled into it, so that they work in any interpreter.
generate(scripts cmake/embed.cmake src/host/scripts .py)
# So are the C++ headers that bare kernels are built with.
generate(glue_headers cmake/embed.cmake src/kernels/headers .cuh)
# And those that repair aged code.
generate(repair_headers cmake/embed.cmake src/repair/headers .cuh)
# And the hooks that go into lazy binaries.
generate(hook_sources cmake/embed.cmake src/lazy/hooks .c .h)
