#include "plugins/base/filter_type.hpp"

#include <utility>

#include "common/error.hpp"
#include "common/video_info.hpp"
#include "plugins/base/filter.hpp"
#include "plugins/base/negotiation.hpp"
#include "plugins/log.hpp"

// The GObject side of the base filter. No exception propagates out of this file.
namespace cudavision {
namespace {

struct GstCudaVisionFilter {
  GstVideoFilter parent;
  Filter* filter;
};

struct GstCudaVisionFilterClass {
  GstVideoFilterClass parent_class;
  const ElementSpec* spec;
};

G_DEFINE_ABSTRACT_TYPE(GstCudaVisionFilter, base_filter, GST_TYPE_VIDEO_FILTER)

Filter& get_filter(gpointer object) { return *static_cast<GstCudaVisionFilter*>(object)->filter; }
GstBaseTransformClass* get_parent_class() {
  return GST_BASE_TRANSFORM_CLASS(base_filter_parent_class);
}

void post_error(gpointer element, Error::Kind kind, const char* cause) {
  const auto [domain, code] = [kind]() -> std::pair<GQuark, int> {
    switch (kind) {
      case Error::Kind::kSettings: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS};
      case Error::Kind::kInput: return {GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT};
      case Error::Kind::kOutOfMemory: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT};
      default: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED};
    }
  }();
  const Filter& filter = get_filter(element);
  GST_CAT_WARNING_OBJECT(filter.spec().debug_category, element, "error: %s", cause);
  gst_element_message_full(GST_ELEMENT_CAST(element), GST_MESSAGE_ERROR, domain, code,
                           g_strdup(cause), g_strdup(filter.format_debug_info().c_str()), __FILE__,
                           GST_FUNCTION, __LINE__);
}

// Runs `body(filter)`. If that throws, posts the error and returns false.
template <class Body>
gboolean call_or_post_error(gpointer element, Body body) {
  try {
    std::invoke(body, get_filter(element));
    return TRUE;
  } catch (const Error& error) {
    post_error(element, error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    post_error(element, Error::Kind::kOutOfMemory, "out of system memory");
  } catch (const std::exception& error) {
    post_error(element, Error::Kind::kDevice, error.what());
  }
  return FALSE;
}

GType get_backend_type() {
  static const GType type = register_enum(
      "GstCudaVisionBackend",
      {{"auto", "CUDA if a GPU is usable, else the CPU"}, {"cuda", "NVIDIA GPU"}, {"cpu", "CPU"}});
  return type;
}

void commit_settings(gpointer element, std::span<GParamSpec* const> notified = {}) {
  call_or_post_error(element, [&](Filter& filter) { filter.settings().commit(notified); });
}

// Property ids are table indices plus 1; active-backend follows the table.
void set_property(GObject* object, guint id, const GValue* value, GParamSpec*) {
  call_or_post_error(object, [&](Filter& filter) {
    filter.settings().stage_property(filter.spec().properties[id - 1], value);
  });
}

void get_property(GObject* object, guint id, GValue* value, GParamSpec*) {
  Filter& filter = get_filter(object);
  if (id > filter.spec().properties.size()) {
    return g_value_set_enum(value, static_cast<int>(filter.active_backend()));
  }
  // While notifications are frozen, a read is the first sign that g_object_set() has returned.
  commit_settings(object);
  filter.spec().properties[id - 1].get(filter.settings().current()->settings(), value);
}

// GObject calls this once no thread is inside g_object_set() and notifications are not frozen.
void dispatch_properties_changed(GObject* object, guint count, GParamSpec** specs) {
  commit_settings(object, {specs, count});
  G_OBJECT_CLASS(base_filter_parent_class)->dispatch_properties_changed(object, count, specs);
}

void set_context(GstElement* element, GstContext* context) {
  get_filter(element).context_manager().handle_set_context(context);
  GST_ELEMENT_CLASS(base_filter_parent_class)->set_context(element, context);
}

gboolean query(GstBaseTransform* transform, GstPadDirection direction, GstQuery* query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT &&
      get_filter(transform).context_manager().handle_context_query(query)) {
    return TRUE;
  }
  if (!get_parent_class()->query(transform, direction, query)) return FALSE;
  if (direction == GST_PAD_SINK && GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
    return call_or_post_error(transform, [&](Filter& filter) { filter.restrict_sink_caps(query); });
  }
  return TRUE;
}

GstCaps* transform_caps(GstBaseTransform* transform, GstPadDirection direction, GstCaps* caps,
                        GstCaps* caps_filter) {
  auto result = adopt(gst_caps_new_empty());
  call_or_post_error(transform, [&](Filter& filter) {
    // The CPU back end accepts CUDA memory, which it downloads, but never outputs it.
    result = cudavision::transform_caps(*filter.settings().current(),
                                        filter.may_use_gpu() || direction == GST_PAD_SRC, direction,
                                        caps);
  });
  return caps_filter != nullptr
             ? gst_caps_intersect_full(caps_filter, result.get(), GST_CAPS_INTERSECT_FIRST)
             : result.release();
}

GstCaps* fixate_caps(GstBaseTransform* transform, GstPadDirection direction, GstCaps* caps,
                     GstCaps* options) {
  if (direction == GST_PAD_SRC) return gst_caps_fixate(options);
  Filter& filter = get_filter(transform);
  return fixate_output(transform->srcpad, *filter.settings().current(), caps, adopt(options).get())
      .release();
}

gboolean set_caps(GstBaseTransform* transform, GstCaps* in, GstCaps* out) {
  if (!get_parent_class()->set_caps(transform, in, out)) return FALSE;
  // Without transform_frame the parent selects in-place mode, which skips the allocation query.
  gst_base_transform_set_in_place(transform, FALSE);
  GST_INFO_OBJECT(transform, "from %" GST_PTR_FORMAT " to %" GST_PTR_FORMAT, in, out);

  return call_or_post_error(transform, [&](Filter& filter) {
    filter.set_formats({get_video_info(in), has_caps_feature(in, kCudaMemory)},
                       {get_video_info(out), has_caps_feature(out, kCudaMemory)});
  });
}

gboolean propose_allocation(GstBaseTransform* transform, GstQuery*, GstQuery* query) {
  try {
    get_filter(transform).propose_allocation(query);
    return TRUE;
  } catch (const std::exception&) {
    return FALSE;  // optional; if memory is exhausted, the first frame reports it
  }
}

void before_transform(GstBaseTransform* transform, GstBuffer* buffer) {
  commit_settings(transform);
  if (transform->segment.format != GST_FORMAT_TIME) return;
  const GstClockTime time =
      gst_segment_to_stream_time(&transform->segment, GST_FORMAT_TIME, buffer->pts);
  if (GST_CLOCK_TIME_IS_VALID(time)) gst_object_sync_values(GST_OBJECT(transform), time);
}

// Replaces GstVideoFilter's transforms, which map for the CPU and push even if mapping fails.
GstFlowReturn generate_output(GstBaseTransform* transform, GstBuffer** out) {
  auto in = adopt(std::exchange(transform->queued_buf, nullptr));
  if (!in) return GST_FLOW_OK;
  GstFlowReturn flow = GST_FLOW_ERROR;
  call_or_post_error(transform, [&](Filter& filter) {
    try {
      *out = filter.process_buffer(std::move(in)).release();
      flow = GST_FLOW_OK;
    } catch (const CancelledError&) {
      flow = GST_FLOW_FLUSHING;
    }
  });
  return flow;
}

gboolean sink_event(GstBaseTransform* transform, GstEvent* incoming) {
  const GstEventType type = GST_EVENT_TYPE(incoming);
  auto event = adopt(incoming);
  call_or_post_error(transform, [&](Filter& filter) {
    if (const SettingsEdit edit = filter.settings().current()->sink_event(event))
      filter.settings().apply_unchecked(edit);
  });
  if (type == GST_EVENT_FLUSH_STOP) call_or_post_error(transform, &Filter::reset_state);
  if (type == GST_EVENT_EOS) {
    // A decoder whose caps were rejected may drop every frame without posting an error.
    call_or_post_error(transform, &Filter::report_negotiation_error);
    call_or_post_error(transform, &Filter::synchronize);
  }
  const gboolean is_handled = get_parent_class()->sink_event(transform, event.release());
  if (!is_handled && type == GST_EVENT_CAPS)
    call_or_post_error(transform, &Filter::report_negotiation_error);
  return is_handled;
}

gboolean src_event(GstBaseTransform* transform, GstEvent* event) {
  // Bypass the parent, which would drop late frames without analyzing them.
  if (GST_EVENT_TYPE(event) == GST_EVENT_QOS && get_filter(transform).needs_every_frame()) {
    return gst_pad_push_event(transform->sinkpad, event);
  }
  return get_parent_class()->src_event(transform, event);
}

void base_filter_class_init(GstCudaVisionFilterClass* klass) {
  GObjectClass* object_class = G_OBJECT_CLASS(klass);
  object_class->dispatch_properties_changed = dispatch_properties_changed;
  object_class->finalize = [](GObject* object) {
    delete &get_filter(object);
    G_OBJECT_CLASS(base_filter_parent_class)->finalize(object);
  };

  GstElementClass* element_class = GST_ELEMENT_CLASS(klass);
  element_class->set_context = set_context;
  const Ptr<GstCaps> caps = make_template_caps();
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps.get()));
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps.get()));

  GstBaseTransformClass* transform_class = GST_BASE_TRANSFORM_CLASS(klass);
  transform_class->start = [](GstBaseTransform* transform) {
    return call_or_post_error(transform, &Filter::start);
  };
  transform_class->stop = [](GstBaseTransform* transform) {
    return call_or_post_error(transform, &Filter::stop);
  };
  transform_class->decide_allocation = [](GstBaseTransform* transform, GstQuery* query) {
    return call_or_post_error(transform, [&](Filter& filter) { filter.decide_allocation(query); });
  };
  transform_class->propose_allocation = propose_allocation;
  transform_class->query = query;
  transform_class->transform_caps = transform_caps;
  transform_class->fixate_caps = fixate_caps;
  transform_class->set_caps = set_caps;
  transform_class->before_transform = before_transform;
  transform_class->generate_output = generate_output;
  transform_class->sink_event = sink_event;
  transform_class->src_event = src_event;
  gst_type_mark_as_plugin_api(base_filter_get_type(), GstPluginAPIFlags{});
}

void base_filter_init(GstCudaVisionFilter* self) {
  // Otherwise upstream would be asked first for downstream's size and memory type.
  gst_base_transform_set_prefer_passthrough(GST_BASE_TRANSFORM(self), FALSE);
}

void element_class_init(gpointer klass, gpointer data) {
  const auto* spec = static_cast<const ElementSpec*>(data);
  static_cast<GstCudaVisionFilterClass*>(klass)->spec = spec;
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), spec->title,
      spec->is_analyzer ? "Filter/Analyzer/Video/Hardware" : "Filter/Effect/Video/Hardware",
      spec->description, "The gst-cuda-vision developers");
  GObjectClass* object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  guint id = 0;
  for (const Property& property : spec->properties) {
    g_object_class_install_property(object_class, ++id, property.spec);
  }
  g_object_class_install_property(
      object_class, ++id,
      g_param_spec_enum("active-backend", "Active backend",
                        "The back end in use; auto while the element is stopped",
                        get_backend_type(), static_cast<int>(Backend::kAuto), G_PARAM_READABLE));
}

void element_init(GTypeInstance* instance, gpointer klass) {
  auto* self = reinterpret_cast<GstCudaVisionFilter*>(instance);
  self->filter =
      new Filter(&self->parent.element, *static_cast<GstCudaVisionFilterClass*>(klass)->spec);
}

}  // namespace

bool register_element(GstPlugin* plugin, ElementSpec spec) {
  PropertyTable<Settings> common(std::move(spec.properties));
  common.add("backend", &Settings::backend, get_backend_type(),
             "The back end to run on, selected at start", common.kAtStart);
  common.add("cuda-device-id", &Settings::device_id, -1, G_MAXINT,
             "GPU to use; -1 is that of the neighboring elements, else the first", common.kAtStart);
  spec.properties = common.rows();
  GST_DEBUG_CATEGORY_INIT(spec.debug_category, spec.name, 0, spec.title);
  if (spec.meta_name != nullptr) gst_meta_register_custom_simple(spec.meta_name);

  // Never freed, like the static type.
  const auto* permanent_spec = new ElementSpec(std::move(spec));
  GTypeInfo info{};
  info.class_size = sizeof(GstCudaVisionFilterClass);
  info.class_init = element_class_init;
  info.class_data = permanent_spec;
  info.instance_size = sizeof(GstCudaVisionFilter);
  info.instance_init = element_init;
  const GType type = g_type_register_static(base_filter_get_type(), permanent_spec->type_name,
                                            &info, GTypeFlags{});
  const GInterfaceInfo no_methods{};
  if (permanent_spec->interface != G_TYPE_INVALID)
    g_type_add_interface_static(type, permanent_spec->interface, &no_methods);
  return gst_element_register(plugin, permanent_spec->name, GST_RANK_NONE, type);
}

}  // namespace cudavision
