#include "common/warp/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "common/error.hpp"
#include "common/shapes.hpp"
#include "common/text.hpp"
#include "common/warp/parse.hpp"
#include "common/warp/rectangle.hpp"

namespace cudavision::warp {
namespace {

// Relative. A smaller cross product or determinant is rounding noise.
constexpr double kTolerance = 1e-12;

void validate_convexity(const std::string& property, const Corners& corners) {
  int clockwise_count = 0;
  for (int i = 0; i < 4; ++i) {
    const Vector in = corners[(i + 1) % 4] - corners[i];
    const Vector out = corners[(i + 2) % 4] - corners[(i + 1) % 4];
    const double turn = in.cross(out).w;
    if (!std::isfinite(turn)) throw make_property_error(property, "the numbers are too large");
    if (std::abs(turn) <= kTolerance * std::sqrt(in.dot(in) * out.dot(out))) {
      throw make_property_error(property, "the quad is flat: three of its points are in a line");
    }
    if (turn > 0) ++clockwise_count;
  }
  if (clockwise_count == 2) {
    throw make_property_error(
        property,
        "the quad is crossed; give the corners in the order top left, top right, "
        "bottom right, bottom left");
  }
  if (clockwise_count % 2 == 1)
    throw make_property_error(property, "the quad is concave; it must be convex");
}

Corners parse_corners(const std::string& property, const std::string& text, Size frame) {
  const Quad quad = parse_quad(property, text);
  Corners corners;
  for (size_t i = 0; i < corners.size(); ++i) {
    corners[i] = {quad[2 * i].to_pixels(frame.width), quad[2 * i + 1].to_pixels(frame.height), 1};
  }
  return corners;
}

// Maps the projective basis to the corners. Unlike the usual 8x8 system, this fixes no entry of
// the matrix at 1, so it also solves quads for which that entry is 0.
Matrix basis_to_quad(const std::string& property, const Corners& c) {
  validate_convexity(property, c);
  const Vector weights = Matrix::from_columns(c[0], c[1], c[2]).inverse() * c[3];
  return Matrix::from_columns(c[0] * weights.x, c[1] * weights.y, c[2] * weights.w);
}

Matrix parse_invertible_matrix(const std::string& text) {
  Matrix m = parse_matrix("matrix", text);
  const double largest =
      std::abs(std::ranges::max(m.entries, {}, [](double v) { return std::abs(v); }));
  for (double& entry : m.entries) entry /= largest;
  const auto size = [&](int row, int column) { return std::abs(m.entries[3 * row + column % 3]); };
  double magnitude = 0;
  for (int i = 0; i < 3; ++i) {
    magnitude += size(0, i) * (size(1, i + 1) * size(2, i + 2) + size(1, i + 2) * size(2, i + 1));
  }
  if (largest == 0 || std::abs(m.determinant()) <= kTolerance * magnitude) {
    throw make_property_error("matrix", "the matrix is singular: it maps the frame to a line");
  }
  return m;
}

// Chooses the matrix's sign so that the input has positive depth or, if the horizon crosses the
// input, so that its unmirrored part does.
Matrix normalize_sign(const Matrix& matrix, Size input) {
  int positive_count = 0;
  int negative_count = 0;
  for (const Vector& corner : get_outer_corners({0, 0, input.width, input.height})) {
    const double depth = (matrix * corner).w;
    positive_count += depth > 0 ? 1 : 0;
    negative_count += depth < 0 ? 1 : 0;
  }
  const bool keep =
      positive_count > 0 && negative_count > 0 ? matrix.determinant() > 0 : positive_count > 0;
  return keep ? matrix : matrix * -1;
}

// Maps the upright frame's pixels to the stored frame's.
Matrix make_upright_to_stored(Orientation orientation, Size stored) {
  using enum Orientation;
  const bool mirrors = orientation == kRotate180 || orientation == kRotateLeft ||
                       orientation == kMirror || orientation == kAntitranspose;
  const bool flips = orientation == kRotate180 || orientation == kRotateRight ||
                     orientation == kFlip || orientation == kAntitranspose;
  const Vector horizontal{mirrors ? -1.0 : 1.0, 0, 0};
  const Vector vertical{0, flips ? -1.0 : 1.0, 0};
  const Vector start{mirrors ? stored.width - 1.0 : 0.0, flips ? stored.height - 1.0 : 0.0, 1};
  return swaps_axes(orientation) ? Matrix::from_columns(vertical, horizontal, start)
                                 : Matrix::from_columns(horizontal, vertical, start);
}

// Maps the pixels of a frame to those of a scaled copy.
Matrix make_scaling(Size from, Size to) {
  const double x = 1.0 * to.width / from.width;
  const double y = 1.0 * to.height / from.height;
  return {{x, 0, (x - 1) / 2, 0, y, (y - 1) / 2, 0, 0, 1}};
}

std::optional<Lens> parse_lens(const Geometry& geometry, Size stored) {
  if (is_blank(geometry.camera_matrix)) {
    if (!is_blank(geometry.distortion))
      throw make_property_error("distortion", "distortion needs camera-matrix too");
    if (!is_blank(geometry.calibration_size))
      throw make_property_error("calibration-size", "calibration-size needs camera-matrix too");
    if (geometry.lens_model == LensModel::kFisheye)
      throw make_property_error("lens-model", "fisheye needs camera-matrix too");
    return std::nullopt;
  }
  const Matrix camera = parse_matrix("camera-matrix", geometry.camera_matrix);
  const auto [fx, skew, cx, zero, fy, cy, first, second, one] = camera.entries;
  if (zero != 0 || first != 0 || second != 0 || one != 1) {
    throw make_property_error("camera-matrix",
                              "the entries must be fx 0 cx, 0 fy cy, 0 0 1, row by row");
  }
  if (min(fx, fy) < 1 || max(max(fx, fy), std::abs(skew)) > 1e7) {
    throw make_property_error(
        "camera-matrix",
        format_text("the focal lengths {} and {} must be in pixels, within [1, 1e7]", fx, fy));
  }
  const Size calibrated = is_blank(geometry.calibration_size)
                              ? stored
                              : parse_size("calibration-size", geometry.calibration_size);
  return Lens(make_scaling(calibrated, stored) * camera, geometry.lens_model,
              parse_distortion(geometry.distortion, geometry.lens_model));
}

void validate_principal_point(const Lens& lens, Size stored) {
  const Vector center = lens.camera.column(2);
  if (min(center.x, center.y) < 0 || center.x > stored.width || center.y > stored.height) {
    throw make_property_error(
        "camera-matrix",
        format_text("the principal point {:.0f},{:.0f} is outside the {}x{} frame; set "
                    "calibration-size to the size at which the camera was calibrated",
                    center.x, center.y, stored.width, stored.height));
  }
}

// Returns the source quad in the undistorted stored frame; the whole frame if it is unset.
Corners get_source_corners(const Geometry& geometry, const std::optional<Lens>& lens, Size stored) {
  Corners corners =
      parse_corners("src-quad", geometry.src_quad, get_upright_size(stored, geometry.orientation));
  for (Vector& corner : corners) {
    corner = make_upright_to_stored(geometry.orientation, stored) * corner;
    if (!lens || is_blank(geometry.src_quad)) continue;
    const std::optional<Vector> undistorted = lens->undistort(corner);
    if (!undistorted)
      throw make_property_error("src-quad",
                                "a point lies beyond what the lens's calibration covers");
    corner = *undistorted;
  }
  return corners;
}

}  // namespace

void Geometry::validate() const {
  if (!is_blank(matrix)) parse_invertible_matrix(matrix);
  parse_quad("src-quad", src_quad);
  parse_quad("dst-quad", dst_quad);
  parse_lens(*this, {1, 1});
}

WarpMap Geometry::solve(Size stored, Size output) const {
  const std::optional<Lens> lens = parse_lens(*this, stored);
  if (lens) validate_principal_point(*lens, stored);
  const bool from_matrix = !is_blank(matrix);
  // Convex quads' corner weights have the same signs, so depth is positive inside the quad.
  Matrix map =
      from_matrix
          ? make_upright_to_stored(orientation, stored) *
                normalize_sign(parse_invertible_matrix(matrix),
                               get_upright_size(stored, orientation))
                    .inverse()
          : basis_to_quad("src-quad", get_source_corners(*this, lens, stored)) *
                basis_to_quad("dst-quad", parse_corners("dst-quad", dst_quad, output)).inverse();
  // Scales the depth to about 1, for float precision, and to exactly 1 for an affine map.
  const Vector depth = map.row(2);
  map = map * (1 / (std::abs(depth.x) * output.width + std::abs(depth.y) * output.height +
                    std::abs(depth.w)));
  // Within these limits the map fits in float, and its inverse, used for regions, in double.
  if (!std::ranges::all_of(map.entries, [](double entry) { return std::abs(entry) < 1e20; }) ||
      std::abs(map.determinant()) < 1e-60) {
    throw make_property_error(from_matrix ? "matrix" : "src-quad and dst-quad",
                              "the numbers are too large or too small to map the frame");
  }
  return {map, lens};
}

std::string Geometry::find_warning(Size stored) const {
  // Of a side. Real cameras are within 0.08, and a calibration at 720p used at 1080p is 0.17 off.
  constexpr double kMaxCenterOffset = 0.12;
  if (!is_blank(camera_matrix) && is_blank(calibration_size)) {
    const Vector center = parse_matrix("camera-matrix", camera_matrix).column(2);
    if (max(std::abs(center.x / stored.width - 0.5), std::abs(center.y / stored.height - 0.5)) >
        kMaxCenterOffset)
      return format_text(
          "camera-matrix: the principal point {:.0f},{:.0f} is far from the center of the {}x{} "
          "frame; set calibration-size to the size at which the camera was calibrated",
          center.x, center.y, stored.width, stored.height);
  }
  return find_shape_outside("src-quad", src_quad, get_upright_size(stored, orientation));
}

bool Geometry::is_rectifying() const { return !is_blank(src_quad) && is_blank(dst_quad); }

Point<double> Geometry::compute_rectified_size(Size stored, double pixel_aspect_ratio) const {
  // A quad that reaches towards the horizon stands for a rectangle of any length.
  constexpr double kMaxAspectRatio = 32, kMaxAreaGrowth = 2;
  const std::optional<Lens> lens = parse_lens(*this, stored);
  const Corners corners = get_source_corners(*this, lens, stored);
  const Matrix square_to_stored =
      basis_to_quad("src-quad", corners) *
      basis_to_quad("src-quad", get_outer_corners({0, 0, 1, 1})).inverse();
  const Size upright = get_upright_size(stored, orientation);
  const double diagonal = std::hypot(upright.width * pixel_aspect_ratio, upright.height);
  const Matrix upright_to_rays =
      Matrix{{pixel_aspect_ratio, 0, 0, 0, 1, 0, 0, 0, diagonal}} *
      Matrix{{1, 0, (1 - upright.width) / 2.0, 0, 1, (1 - upright.height) / 2.0, 0, 0, 1}};
  const double real_ratio =
      lens ? compute_aspect_ratio(lens->camera.inverse() * square_to_stored)
           : estimate_aspect_ratio(upright_to_rays *
                                   make_upright_to_stored(orientation, stored).inverse() *
                                   square_to_stored);
  const double ratio =
      std::fmin(std::fmax(real_ratio / pixel_aspect_ratio, 1 / kMaxAspectRatio), kMaxAspectRatio);

  const auto get_side = [&](int index) {
    const Vector side = corners[(index + 1) % 4] - corners[index];
    return std::hypot(side.x, side.y);
  };
  const double area =
      std::ranges::min({max(get_side(0), get_side(2)) * max(get_side(1), get_side(3)),
                        kMaxAreaGrowth * stored.width * stored.height,
                        square(kMaxFrameSide) / max(ratio, 1 / ratio)});
  return {std::sqrt(area * ratio), std::sqrt(area / ratio)};
}

}  // namespace cudavision::warp
