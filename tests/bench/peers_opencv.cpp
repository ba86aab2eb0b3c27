#include <algorithm>
#include <mutex>
#include <numeric>
#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "common/warp/geometry.hpp"
#include "tests/bench/peers.hpp"

namespace cudavision::bench {
namespace {

cv::Mat wrap_plane(const Frame& frame, int plane = 0) {
  const int channels =
      plane == 0 ? get_pixel_step(frame.format.layout) : get_chroma_step(frame.format.layout);
  const Size size = plane == 0 ? frame.size : frame.chroma_size();
  return {size.height, size.width, CV_8UC(channels), frame.planes[plane].data,
          static_cast<size_t>(frame.planes[plane].stride)};
}

// The frame's luma, converted into `buffer` if need be.
cv::Mat to_gray(const Frame& frame, cv::Mat& buffer) {
  if (get_pixel_step(frame.format.layout) == 1) return wrap_plane(frame);
  cv::cvtColor(wrap_plane(frame), buffer, cv::COLOR_RGB2GRAY);
  return buffer;
}

// Calls `body(rows)` for a band of rows on each core.
void for_each_band(int height, const std::function<void(cv::Range)>& body) {
  cv::parallel_for_({0, height}, body, cv::getNumThreads());
}

// Five iterations of radius 10 stay within a margin of 50 rows.
FrameCall make_mean_shift() {
  return [](const Frame& in, const Frame& out) {
    for_each_band(in.size.height, [&](cv::Range rows) {
      // From an even row, since halves round to even.
      const cv::Range wider(std::max(rows.start - 50, 0) & ~1,
                            std::min(rows.end + 50, in.size.height));
      cv::Mat rgb;
      cv::Mat filtered;
      cv::cvtColor(wrap_plane(in).rowRange(wider), rgb, cv::COLOR_RGBA2RGB);
      cv::pyrMeanShiftFiltering(rgb, filtered, 10, 20, 0);
      cv::cvtColor(filtered.rowRange(rows - wider.start), wrap_plane(out).rowRange(rows),
                   cv::COLOR_RGB2RGBA);
    });
  };
}

Work make_histogram() {
  const auto total = std::make_shared<cv::Mat1f>();
  const auto run = [total, hsv = cv::Mat()](const Frame& in, const Frame&) mutable {
    cv::cvtColor(wrap_plane(in), hsv, cv::COLOR_RGB2HSV);
    *total = cv::Mat1f::zeros(25, 25);
    std::mutex mutex;
    for_each_band(hsv.rows, [&](cv::Range rows) {
      cv::Mat counts;
      cv::calcHist(std::vector{hsv.rowRange(rows)}, {0, 1}, cv::noArray(), counts, {25, 25},
                   {0, 180, 0, 256});
      const std::scoped_lock lock(mutex);
      *total += counts;
    });
  };
  return {run, [total] { return std::vector<double>(total->begin(), total->end()); }};
}

Work make_tile_stats() {
  const auto results = std::make_shared<cv::Mat3d>();
  const auto run = [results, buffer = cv::Mat()](const Frame& in, const Frame&) mutable {
    const cv::Mat gray = to_gray(in, buffer);
    results->create(divide_up(gray.rows, 40), divide_up(gray.cols, 40));
    // Down the columns first, which is several times faster than sum() and minMaxLoc() on each
    // tile.
    for_each_band(results->rows, [&](cv::Range rows) {
      // Each IPP call runs CPUID, which in a virtual machine takes longer than a row's work.
      cv::ipp::setUseIPP(false);
      cv::Mat1i sums;
      cv::Mat lows;
      cv::Mat highs;
      for (int row = rows.start; row < rows.end; ++row) {
        const cv::Mat band = gray.rowRange(40 * row, std::min(40 * row + 40, gray.rows));
        cv::reduce(band, sums, 0, cv::REDUCE_SUM, CV_32S);
        lows = band.row(0).clone();
        highs = lows.clone();
        for (int y = 1; y < band.rows; ++y) {
          cv::min(lows, band.row(y), lows);
          cv::max(highs, band.row(y), highs);
        }
        for (int left = 0; left < gray.cols; left += 40) {
          const int right = std::min(left + 40, gray.cols);
          (*results)(row, left / 40) =
              cv::Vec3d(std::reduce(sums[0] + left, sums[0] + right),
                        *std::min_element(lows.data + left, lows.data + right),
                        *std::max_element(highs.data + left, highs.data + right));
        }
      }
      cv::ipp::setUseIPP(true);
    });
  };
  return {run, [results] { return std::vector<double>(results->reshape(1, 1)); }};
}

// Holes and then specks, or specks alone. Like ours, it changes only pixels whose class changes.
FrameCall make_hole_fill(bool has_holes) {
  return [has_holes, mask = cv::Mat(), labels = cv::Mat1i(), stats = cv::Mat1i(),
          centroids = cv::Mat()](const Frame& in, const Frame& out) mutable {
    const cv::Mat1b gray = wrap_plane(in);
    cv::threshold(gray, mask, 127, 255, has_holes ? cv::THRESH_BINARY_INV : cv::THRESH_BINARY);
    for (int pass = has_holes ? 0 : 1; pass < 2; ++pass) {
      std::vector<uint8_t> classes(
          cv::connectedComponentsWithStats(mask, labels, stats, centroids, pass == 0 ? 4 : 8));
      for (int label = 0; label < stats.rows; ++label) {
        const bool is_large = label > 0 && stats(label, cv::CC_STAT_AREA) > kSpeckArea;
        classes[label] = is_large == (pass == 1) ? 255 : 0;
      }
      for_each_band(gray.rows, [&](cv::Range rows) {
        for (int y = rows.start; y < rows.end; ++y) {
          uint8_t* row = pass == 0 ? mask.ptr(y) : out.planes[0].row(y);
          std::transform(
              labels[y], labels[y] + gray.cols, gray[y], row, [&](int label, uint8_t value) {
                return pass == 1 && (classes[label] ^ value) < 128 ? value : classes[label];
              });
        }
      });
    }
  };
}

FrameCall make_warp(Size size, int interpolation) {
  const cv::Matx33d map(
      warp::Geometry{kWarpQuad, "", ""}.solve(size, size).output_to_input.entries.data());
  return [=](const Frame& in, const Frame& out) {
    for (int plane = 0; plane < get_plane_count(in.format.layout); ++plane) {
      const cv::Matx33d scale = cv::Matx33d::diag({1.0 + plane, 1.0 + plane, 1});
      const cv::Mat warped = wrap_plane(out, plane);
      cv::warpPerspective(wrap_plane(in, plane), warped, scale.inv() * map * scale, warped.size(),
                          interpolation | cv::WARP_INVERSE_MAP);
    }
  };
}

// OpenCV's warp takes point samples, so it warps at full size first.
FrameCall make_downscaling_warp(Size size) {
  const cv::Matx33d map(warp::Geometry{kWarpQuad}.solve(size, size).output_to_input.entries.data());
  return [=, full = cv::Mat()](const Frame& in, const Frame& out) mutable {
    cv::warpPerspective(wrap_plane(in), full, map, wrap_plane(in).size(),
                        cv::INTER_LINEAR | cv::WARP_INVERSE_MAP);
    cv::resize(full, wrap_plane(out), wrap_plane(out).size(), 0, 0, cv::INTER_AREA);
  };
}

// Uses OpenCV's fastest maps, in fixed point and precomputed.
FrameCall make_remap(Size size, bool is_fisheye) {
  const double focal = kFocalLength * size.width;
  const cv::Matx33d camera(focal, 0, size.width >> 1, 0, focal, size.height >> 1, 0, 0, 1);
  const std::vector coefficients(kDistortion.begin(), kDistortion.end() - (is_fisheye ? 1 : 0));
  cv::Mat integer_map;
  cv::Mat fraction_map;
  const cv::Size frame(size.width, size.height);
  if (is_fisheye) {
    cv::fisheye::initUndistortRectifyMap(camera, coefficients, cv::Matx33d::eye(), camera, frame,
                                         CV_16SC2, integer_map, fraction_map);
  } else {
    cv::initUndistortRectifyMap(camera, coefficients, cv::noArray(), camera, frame, CV_16SC2,
                                integer_map, fraction_map);
  }
  return [=](const Frame& in, const Frame& out) {
    cv::remap(wrap_plane(in), wrap_plane(out), integer_map, fraction_map, cv::INTER_LINEAR);
  };
}

}  // namespace

std::optional<Peer> find_opencv_peer(const Case& bench_case) {
  const std::string& job = bench_case.job->name;
  if (bench_case.format != kRGBA && bench_case.format != kRGB && bench_case.format != kGRAY8 &&
      bench_case.format != kNV12) {
    return {};
  }
  // It takes seconds a frame.
  if (bench_case.name() == "meanshift RGBA 1920x1080 photo")
    return Peer{"OpenCV", {make_mean_shift()}, 0.01};
  if (job == "hsvhist" && is_rgb(bench_case.format.layout)) return Peer{"OpenCV", make_histogram()};
  if (job == "tiles") return Peer{"OpenCV", make_tile_stats()};
  if (job == "specks" && bench_case.format == kGRAY8)
    return Peer{"OpenCV", {make_hole_fill(false)}, 0};
  if (job == "holes-specks-blobs" && bench_case.format == kGRAY8)
    return Peer{"OpenCV", {make_hole_fill(true)}, 0};
  if (job == "warp") return Peer{"OpenCV", {make_warp(bench_case.size, cv::INTER_LINEAR)}, 1.5};
  if (job == "warp-nearest")
    return Peer{"OpenCV", {make_warp(bench_case.size, cv::INTER_NEAREST)}, 1.5};
  if (job == "warp-cubic")
    return Peer{"OpenCV", {make_warp(bench_case.size, cv::INTER_CUBIC)}, 1.5};
  if (bench_case.format == kNV12) return {};
  if (job == "warp-half" || job == "warp-quarter" || job == "warp-twentieth")
    return Peer{"OpenCV", {make_downscaling_warp(bench_case.size)}, 1.5};
  if (job == "warp-lens" || job == "warp-fisheye")
    return Peer{"OpenCV", {make_remap(bench_case.size, job == "warp-fisheye")}, 1.5};
  return {};
}

}  // namespace cudavision::bench
