#include "media/chain.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <stdexcept>

#include "common/text.hpp"
#include "media/callbacks.hpp"
#include "media/color_text.hpp"
#include "media/elements.hpp"
#include "media/location.hpp"
#include "media/time_text.hpp"

namespace cudavision::media {
namespace {

template <class Spec>
std::string format_range(const Spec* spec) {
  return format_text("a number from {} to {}", spec->minimum, spec->maximum);
}

bool is_color(GParamSpec* spec) {
  return G_IS_PARAM_SPEC_UINT(spec) && std::string_view(spec->name).contains("color");
}

// Rewrites a color or a time with a unit as the integer that the property takes.
std::string normalize_value(GParamSpec* spec, const std::string& text) {
  const bool is_time = (G_IS_PARAM_SPEC_UINT64(spec) || G_IS_PARAM_SPEC_INT64(spec)) &&
                       text.find_first_of(":smh") != std::string::npos;
  std::optional<uint64_t> number;
  if (is_color(spec)) number = parse_color(text);
  if (is_time) number = parse_time(text);
  return number ? std::to_string(*number) : text;
}

std::string format_valid_values(GParamSpec* spec) {
  if (G_IS_PARAM_SPEC_BOOLEAN(spec)) return "true or false";
  if (G_IS_PARAM_SPEC_INT(spec)) return format_range(G_PARAM_SPEC_INT(spec));
  if (is_color(spec)) return "a colour such as white, #ff8000 or 0xAARRGGBB";
  if (G_IS_PARAM_SPEC_UINT(spec)) return format_range(G_PARAM_SPEC_UINT(spec));
  if (G_IS_PARAM_SPEC_DOUBLE(spec)) return format_range(G_PARAM_SPEC_DOUBLE(spec));
  if (G_IS_PARAM_SPEC_UINT64(spec))
    return "a time such as 2s, 500ms, 5min or 1:30, or a whole number, not negative";
  if (!G_IS_PARAM_SPEC_ENUM(spec)) return std::string("a ") + g_type_name(spec->value_type);
  const GEnumClass* choices = G_PARAM_SPEC_ENUM(spec)->enum_class;
  std::string text = "one of";
  for (guint i = 0; i < choices->n_values; ++i)
    text += format_text("{} {}", i > 0 ? "," : "", choices->values[i].value_nick);
  return text;
}

void set_property(GstElement* element, const std::string& assignment) {
  const std::string factory(get_factory_name(element));
  const std::string name = assignment.substr(0, assignment.find('='));
  const std::string text = assignment.substr(name.size() + 1);
  GParamSpec* spec = nullptr;
  g_autoptr(GObject) target = nullptr;
  if (name.contains("::") && GST_IS_CHILD_PROXY(element)) {
    gst_child_proxy_lookup(GST_CHILD_PROXY(element), name.c_str(), &target, &spec);
  } else {
    target = G_OBJECT(g_object_ref(element));
    spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name.c_str());
  }
  if (spec == nullptr || (spec->flags & G_PARAM_WRITABLE) == 0 ||
      (spec->flags & G_PARAM_CONSTRUCT_ONLY) != 0) {
    throw std::runtime_error(
        format_text("{0} has no property \"{1}\" to set; see gst-inspect-1.0 {0}", factory,
                    redact_address(name)));
  }
  g_auto(GValue) value = G_VALUE_INIT;
  g_value_init(&value, spec->value_type);
  if (G_IS_PARAM_SPEC_STRING(spec)) {
    g_value_set_string(&value, text.c_str());
  } else if (g_type_is_a(spec->value_type, GST_TYPE_ELEMENT)) {
    g_value_set_object(&value, make_chain({&text, 1}).bin.get());
  } else if (text.empty() || (G_IS_PARAM_SPEC_UINT64(spec) && text.starts_with('-')) ||
             !gst_value_deserialize_with_pspec(&value, normalize_value(spec, text).c_str(), spec) ||
             g_param_value_validate(spec, &value)) {
    throw std::runtime_error(format_text("{}: {} is {}, not \"{}\"", factory, name,
                                         format_valid_values(spec), redact_address(text)));
  }
  g_object_set_property(target, spec->name, &value);
}

bool matches(const char* pattern, const std::string& word) {
  return g_regex_match_simple(pattern, word.c_str(), G_REGEX_RAW, G_REGEX_MATCH_DEFAULT);
}

bool is_caps(const std::string& word) { return matches(R"(^[a-z]+/[\w.+-]+($|[\s,;(]))", word); }
bool is_reference(const std::string& word) {
  return matches(R"(^[a-zA-Z_][\w-]*\.[\w%,]*$)", word);
}
bool is_bracket(const std::string& word) { return word == ")" || matches(R"(^(\w+\.)?\($)", word); }

std::string quote_value(const std::string& value) {
  std::string quoted = "\"";
  for (const char character : value)
    quoted.append(character == '"' || character == '\\' ? "\\" : "") += character;
  return quoted + '"';
}

// One word of the description, with the properties that follow an element.
struct Item {
  std::string text;  // a factory name, or syntax for gst_parse_launch()
  bool is_element = false;
  std::string name;
  std::vector<std::string> assignments;
};

Item parse_element(const std::string& word, bool is_link_target, const std::vector<Item>& items) {
  if (is_caps(word)) {
    if (!adopt(gst_caps_from_string(word.c_str())))
      throw std::runtime_error(format_text("\"{}\" are not valid caps", word));
    return {"capsfilter caps=" + quote_value(word), true};
  }
  if (adopt(gst_element_factory_find(word.c_str()))) return {word, true};
  if (is_link_target)
    throw std::runtime_error(format_text("GStreamer has no element \"{}\"", redact_address(word)));
  throw std::runtime_error(format_text(
      "{}: \"{}\" is not PROPERTY=VALUE; quote a value with spaces, and put ! between elements",
      items.back().text, redact_address(word)));
}

std::vector<Item> parse_items(std::span<const std::string> words) {
  std::vector<Item> items;
  for (const std::string& word : split_chain(words)) {
    const bool is_link_target = items.empty() || items.back().text == "!";
    if (word == "!" || is_reference(word) || is_bracket(word)) {
      items.push_back({word});
    } else if (!is_link_target && items.back().is_element && word.contains('=') && !is_caps(word)) {
      if (word.starts_with("name=")) {
        items.back().name = word.substr(word.find('=') + 1);
      } else {
        items.back().assignments.push_back(word);
      }
    } else {
      items.push_back(parse_element(word, is_link_target, items));
    }
  }
  if (items.empty() || items.back().text == "!")
    throw std::runtime_error("an element is missing at the end");
  return items;
}

// Whether the description ends in a tee or a reference, whose source pad exists only once linked.
bool ends_in_request_pad(const std::vector<Item>& items) {
  return items.back().text == "tee" ||
         (is_reference(items.back().text) && items.size() > 1 && items.end()[-2].text != "!");
}

bool is_converter(GstElement* element) {
  return g_type_is_a(G_OBJECT_TYPE(element), g_type_from_name("GstVideoConvertScale"));
}

// Filters such as videocrop also list "video/x-raw(ANY)", which matches CUDA memory and every
// format, and then fail on them or pass them unprocessed. This leaves only the formats that they
// name.
void hide_wildcard_caps(GstElement* element) {
  if (element->numsinkpads != 1 || GST_IS_BIN(element) || is_converter(element)) return;
  auto* pad = static_cast<GstPad*>(element->sinkpads->data);
  const auto all = adopt(gst_pad_get_pad_template_caps(pad));
  const std::shared_ptr<GstCaps> named = adopt(gst_caps_new_empty());
  for (guint i = 0; i < gst_caps_get_size(all.get()); ++i) {
    if (!gst_caps_features_is_any(gst_caps_get_features(all.get(), i)))
      gst_caps_append(named.get(), gst_caps_copy_nth(all.get(), i));
  }
  if (gst_caps_is_empty(named.get()) ||
      gst_caps_get_size(named.get()) == gst_caps_get_size(all.get()))
    return;
  add_probe(
      pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PULL,
      [named](GstPadProbeInfo* info) {
        GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
        GstCaps* result = nullptr;
        if (query->type == GST_QUERY_CAPS) gst_query_parse_caps_result(query, &result);
        if (result != nullptr)
          gst_query_set_caps_result(
              query,
              adopt(gst_caps_intersect_full(result, named.get(), GST_CAPS_INTERSECT_FIRST)).get());
        return GST_PAD_PROBE_OK;
      });
}

bool takes_cuda_memory(std::span<GstElement* const> elements) {
  constexpr std::array<std::string_view, 6> kTransparentFactories{
      "capsfilter", "identity", "queue", "tee", "videoconvert", "videorate"};
  for (GstElement* element : elements) {
    if (std::ranges::contains(kTransparentFactories, get_factory_name(element))) continue;
    if (element->numsinkpads != 1) return false;
    const auto caps =
        adopt(gst_pad_get_pad_template_caps(static_cast<GstPad*>(element->sinkpads->data)));
    return take_string(gst_caps_to_string(caps.get())).contains(kCudaMemoryFeature);
  }
  return false;
}

GstPad* add_ghost_pad(GstElement* bin, const char* name, const Ptr<GstPad>& target) {
  if (!target) return nullptr;
  GstPad* pad = gst_ghost_pad_new(name, target.get());
  gst_element_add_pad(bin, pad);
  return pad;
}

}  // namespace

std::vector<std::string> split_chain(std::span<const std::string> words) {
  std::vector<std::string> result;
  for (const std::string& word : words) {
    g_auto(GStrv) parts = nullptr;
    int count = 0;
    const bool expects_element = result.empty() || result.back() == "!";
    const bool is_one_caps = is_caps(word) && !word.contains(" ! ");
    if (expects_element && !is_one_caps && word.contains(' ') &&
        g_shell_parse_argv(word.c_str(), &count, &parts, nullptr)) {
      result.insert(result.end(), parts, parts + count);
    } else {
      result.push_back(word);
    }
  }
  // Caps may have a space after each comma.
  for (size_t i = result.size(); i-- > 1;) {
    const auto is_open = [&](size_t index) { return result[index].ends_with(','); };
    size_t first = i;
    while (first > 0 && is_open(first - 1)) --first;
    if (first == i || !is_caps(result[first])) continue;
    result[i - 1] += result[i];
    result.erase(result.begin() + static_cast<ptrdiff_t>(i));
  }
  return result;
}

Chain make_chain(std::span<const std::string> words) {
  std::vector<Item> items = parse_items(words);
  if (ends_in_request_pad(items)) items.insert(items.end(), {{"!"}, {"identity", true}});

  // GStreamer parses only the topology. The properties are set afterwards.
  std::string description = "bin.( identity name=chain-input silent=true !";
  std::map<std::string, int> counts;
  for (Item& item : items) {
    const std::string factory = item.text.substr(0, item.text.find(' '));
    if (item.is_element && item.name.empty())
      item.name = factory + std::to_string(counts[factory]++);
    description += ' ' + item.text + (item.is_element ? " name=" + quote_value(item.name) : "");
  }
  g_autoptr(GError) error = nullptr;
  GstElement* bin = gst_parse_launch_full((description + " )").c_str(), nullptr,
                                          GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (bin == nullptr) throw std::runtime_error(error->message);

  Chain chain{adopt(GST_ELEMENT(gst_object_ref_sink(bin)))};
  for (const Item& item : items) {
    if (!item.is_element) continue;
    const auto element = adopt(gst_bin_get_by_name(GST_BIN(bin), item.name.c_str()));
    if (!element || std::ranges::contains(chain.elements, element.get()))
      throw std::runtime_error(format_text("two elements are named {}", item.name));
    for (const std::string& assignment : item.assignments) set_property(element.get(), assignment);
    hide_wildcard_caps(element.get());
    chain.elements.push_back(element.get());
  }
  chain.takes_cuda_memory = takes_cuda_memory(chain.elements);
  const auto input = adopt(gst_bin_get_by_name(GST_BIN(bin), "chain-input"));
  chain.sink = add_ghost_pad(bin, "sink", ref_object(get_pad(input.get(), "sink")));
  chain.source =
      add_ghost_pad(bin, "src", adopt(gst_bin_find_unlinked_pad(GST_BIN(bin), GST_PAD_SRC)));
  return chain;
}

}  // namespace cudavision::media
