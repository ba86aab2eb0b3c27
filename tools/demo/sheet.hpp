#pragma once

#include <opencv2/core.hpp>
#include <string>
#include <vector>

namespace cudavision::demo {

const cv::Size kPanelSize(640, 360);

struct Panel {
  cv::Mat image;  // RGBA, no larger than kPanelSize
  std::string title, caption;
};

// Arranges nine panels in three rows.
cv::Mat compose_sheet(const std::vector<Panel>& panels);

}  // namespace cudavision::demo
