#pragma once

#include <gst/gst.h>

GST_DEBUG_CATEGORY_EXTERN(cudavision_debug);
#define GST_CAT_DEFAULT cudavision_debug
