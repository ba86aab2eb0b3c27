#include "plugins/decoding/child_decoder.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

namespace cudavision {
namespace {

// A decoder that has had only damaged or clipped packets posts an error at the end of its input.
thread_local bool expects_errors = false;

}  // namespace

ChildDecoder::ChildDecoder(GstBin* bin, GstElementFactory* factory, bool is_one_of_several,
                           Handlers handlers)
    : bin_(bin),
      handlers_(std::move(handlers)),
      element_(gst_element_factory_create(factory, nullptr)) {
  const auto error = [&] {
    return Error(Error::Kind::kDevice,
                 format_text("the decoder {} does not open", GST_OBJECT_NAME(factory)));
  };
  if (!element_) throw error();
  gst_object_ref_sink(element());
  sink_.reset(gst_element_get_static_pad(element(), "sink"));
  source_.reset(gst_element_get_static_pad(element(), "src"));
  if (!sink_ || !source_) throw error();
  // With frame threads, libav's decoders lose frames after they start in an open GOP.
  if (is_one_of_several &&
      g_object_class_find_property(G_OBJECT_GET_CLASS(element()), "max-threads") != nullptr)
    g_object_set(element(), "max-threads", 1, nullptr);
  // It runs until it is destroyed, whatever the bin's state.
  gst_element_set_locked_state(element(), TRUE);
  gst_bin_add(bin, element());
  upstream_peer_ = add_private_pad(GST_PAD_SRC);
  downstream_peer_ = add_private_pad(GST_PAD_SINK);
  gst_pad_link_full(upstream_peer_.get(), sink_.get(), GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_link_full(source_.get(), downstream_peer_.get(), GST_PAD_LINK_CHECK_NOTHING);
  expects_errors = true;
  const bool has_opened =
      gst_element_set_state(element(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  expects_errors = false;
  if (has_opened) return;
  remove();
  throw error();
}

Ptr<GstPad> ChildDecoder::add_private_pad(GstPadDirection direction) {
  auto pad = adopt(GST_PAD(gst_object_ref_sink(gst_pad_new(nullptr, direction))));
  gst_pad_set_element_private(pad.get(), this);
  static constexpr auto get_handlers = [](GstPad* pad) -> const Handlers& {
    return static_cast<ChildDecoder*>(gst_pad_get_element_private(pad))->handlers_;
  };
  const GstPadQueryFunction handle_query = [](GstPad* pad, GstObject*,
                                              GstQuery* query) -> gboolean {
    return get_handlers(pad).on_query(GST_PAD_IS_SINK(pad) ? GST_PAD_SRC : GST_PAD_SINK, query);
  };
  // Upstream events are dropped, because the bin forwards them itself.
  const GstPadEventFunction handle_event = [](GstPad* pad, GstObject*,
                                              GstEvent* event) -> gboolean {
    auto owned = adopt(event);
    if (GST_PAD_IS_SINK(pad)) get_handlers(pad).on_event(std::move(owned));
    return TRUE;
  };
  const GstPadChainFunction handle_frame = [](GstPad* pad, GstObject*, GstBuffer* frame) {
    return get_handlers(pad).on_frame(adopt(frame));
  };
  gst_pad_set_query_function(pad.get(), handle_query);
  gst_pad_set_event_function(pad.get(), handle_event);
  if (direction == GST_PAD_SINK) gst_pad_set_chain_function(pad.get(), handle_frame);
  gst_pad_set_active(pad.get(), TRUE);
  return pad;
}

void ChildDecoder::remove() {
  gst_element_set_state(element(), GST_STATE_NULL);
  gst_bin_remove(bin_, element());
}

// Not every decoder can drain without EOS.
void ChildDecoder::reset(bool drains) const {
  expects_errors = true;
  if (drains) send(adopt(gst_event_new_eos()));
  expects_errors = false;
  send(adopt(gst_event_new_flush_start()));
  send(adopt(gst_event_new_flush_stop(TRUE)));
}

bool ChildDecoder::is_expected_error(GstMessage* message) {
  return expects_errors && message->type == GST_MESSAGE_ERROR;
}

}  // namespace cudavision
