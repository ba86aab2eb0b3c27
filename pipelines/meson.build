embed = executable('embed', 'embed.cpp', dependencies: [gst_app_dep, gst_cuda_dep, cudart_dep.partial_dependency(compile_args: true, includes: true)])
