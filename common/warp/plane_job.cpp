#include "common/warp/plane_job.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cudavision::warp {
namespace {

// One field's rows of a plane.
struct Field {
  int index, count;

  Plane select(Plane plane) const { return {plane.row(index), plane.stride * count}; }
  Size select(Size size) const { return {size.width, divide_up(size.height - index, count)}; }
};

// Maps one field of a component to the frame's pixels.
Matrix make_field_to_frame(const Component& component, const Colorimetry& colorimetry,
                           Field field) {
  const double step_x = 1 << component.shift_x;
  const double step_y = 1 << component.shift_y;
  const double site_x = colorimetry.cosited_x ? 0 : (step_x - 1) / 2;
  const double site_y = colorimetry.cosited_y ? 0 : (step_y - 1) / 2;
  return {{step_x, 0, site_x, 0, step_y * field.count, site_y + step_y * field.index, 0, 0, 1}};
}

std::array<uint32_t, 3> encode_border_color(const Frame& frame, uint32_t argb) {
  const Format& format = frame.format;
  auto [first, second, third] =
      frame.to_component_values({get_byte(argb, 2), get_byte(argb, 1), get_byte(argb, 0)});
  if (format.is_blue_first) std::swap(first, third);
  if (is_rgb(format.layout))
    return {pack_color({first, second, third}) |
            (format.has_alpha ? argb & kAlphaMask : kAlphaMask)};
  const auto sample = [&](int value_8bit) { return value_8bit * format.scale_from_8bit(); };
  if (get_job_count(format.layout) == 3) return {sample(first), sample(second), sample(third)};
  return {sample(first), sample(second) | sample(third) << 8 * get_sample_bytes(format.layout)};
}

// Without a lens the Jacobian varies smoothly, so a 3x3 grid of probes is enough.
bool may_minify_anywhere(const PlaneJob& job) {
  if (job.optics != Optics::kNone) return true;
  const Projection<Optics::kNone> projection{job.get_local_map(0, 0)};
  const auto get_probe_position = [](int length, int halves) {
    return 0.5F * static_cast<float>((length - 1) * halves);
  };
  for (int i = 0; i < 9; ++i) {
    if (projection.may_minify(get_probe_position(job.out_size.width, i % 3),
                              get_probe_position(job.out_size.height, i / 3)))
      return true;
  }
  return false;
}

bool has_integer_steps(const WarpMap& map) {
  const Matrix& m = map.output_to_input;
  const auto is_integer = [&](double entry) {
    const double step = entry / m.row(2).w;
    return std::abs(step - std::round(step)) < 1e-6;
  };
  const bool is_affine = std::abs(m.row(2).x) + std::abs(m.row(2).y) < 1e-12 * std::abs(m.row(2).w);
  return !map.lens && is_affine &&
         std::ranges::all_of(std::array{m.row(0).x, m.row(0).y, m.row(1).x, m.row(1).y},
                             is_integer);
}

void set_map(PlaneJob& job, const WarpMap& map, const Matrix& to_frame, Size frame) {
  const Matrix to_plane = to_frame.inverse();
  const Vector first = to_plane * Vector{-0.5, -0.5, 1};
  const Vector last = to_plane * Vector{frame.width - 0.5, frame.height - 0.5, 1};
  const auto to_float = [](double value) { return static_cast<float>(value); };
  job.horizontal = {to_float(first.x), to_float(last.x), to_float(to_plane.row(0).x / 2)};
  job.vertical = {to_float(first.y), to_float(last.y), to_float(to_plane.row(1).y / 2)};
  job.map = (map.lens ? map.lens->camera.inverse() : to_plane) * (map.output_to_input * to_frame);
  // Without a lens, a block's corners bound the Jacobian. With one, it can peak between them.
  job.probe_spacing = {kMaxFrameSide, kMaxFrameSide};
  if (!map.lens) return;
  job.probe_spacing = {divide_up(job.out_size.width, 24), divide_up(job.out_size.height, 24)};
  const Distortion<double>& distortion = map.lens->distortion;
  job.optics = distortion.model == LensModel::kFisheye ? Optics::kFisheye : Optics::kPinhole;
  job.lens.distortion = {distortion.model, {}, to_float(distortion.max_valid_radius_squared)};
  std::ranges::transform(distortion.k, job.lens.distortion.k.begin(), to_float);
  const Matrix to_input = to_plane * map.lens->camera;
  std::transform(to_input.entries.begin(), to_input.entries.begin() + 6, job.lens.to_input.begin(),
                 to_float);
}

FieldJobs plan_field(const Frame& in, const Frame& out, const WarpParams& params, Field field) {
  const std::array borders = encode_border_color(in, params.border_color);
  FieldJobs jobs{};
  for (int i = 0; i < get_job_count(in.format.layout); ++i) {
    PlaneJob& job = jobs[i];
    job = {.in_size = field.select(i == 0 ? in.size : in.chroma_size()),
           .out_size = field.select(i == 0 ? out.size : out.chroma_size()),
           .border = borders[i],
           .replicate = params.border == Border::kReplicate,
           .is_alpha_weighted = in.format.has_alpha,
           .has_integer_steps = has_integer_steps(params.map),
           .depth = in.format.depth,
           .shift = in.format.shift};
    set_map(job, params.map, make_field_to_frame(in.get_component(i), in.colorimetry, field),
            in.size);
    // Chroma is minified where luma is, unless its subsampling differs between the axes.
    const bool follows_luma = i > 0 && in.format.layout != Layout::kYUY2;
    job.may_minify = follows_luma
                         ? jobs[0].may_minify
                         : params.antialias && params.interpolation != Interpolation::kNearest &&
                               may_minify_anywhere(job);
  }
  // An odd-width YUY2 row has a padding luma sample, which must be written too.
  if (in.format.layout == Layout::kYUY2) jobs[0].out_size.width = round_up(out.size.width, 2);
  return jobs;
}

}  // namespace

std::span<const FieldJobs> JobPlanner::plan_jobs(const Frame& in, const Frame& out,
                                                 const WarpParams& params) {
  const bool has_fields =
      params.is_interlaced && min(in.chroma_size().height, out.chroma_size().height) >= 2;
  const int count = has_fields ? 2 : 1;
  const auto key = std::tie(params, in.format, in.colorimetry, in.size, out.size);
  if (fields_.empty() || key != cache_key_) {
    fields_.clear();
    for (int field = 0; field < count; ++field)
      fields_.push_back(plan_field(in, out, params, {field, count}));
    cache_key_ = key;
  }
  for (int index = 0; index < count; ++index) {
    const Field field{index, count};
    for (int i = 0; i < get_job_count(in.format.layout); ++i) {
      fields_[index][i].in = field.select(i == 0 ? in.planes[0] : in.get_component(i).plane);
      fields_[index][i].out = field.select(i == 0 ? out.planes[0] : out.get_component(i).plane);
    }
  }
  return fields_;
}

}  // namespace cudavision::warp
