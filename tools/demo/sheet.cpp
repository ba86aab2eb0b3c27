#include "tools/demo/sheet.hpp"

#include <opencv2/imgproc.hpp>

namespace cudavision::demo {

cv::Mat compose_sheet(const std::vector<Panel>& panels) {
  constexpr int kGap = 8;
  constexpr int kLabelHeight = 36;
  constexpr int kFont = cv::FONT_HERSHEY_DUPLEX;
  const cv::Size cell = kPanelSize + cv::Size(kGap, kLabelHeight);
  cv::Mat sheet(3 * cell.height + kGap, 3 * cell.width + kGap, CV_8UC4,
                cv::Scalar(24, 26, 30, 255));
  for (int i = 0; i < static_cast<int>(panels.size()); ++i) {
    const Panel& panel = panels[i];
    const cv::Point corner(kGap + i % 3 * cell.width, kLabelHeight + i / 3 * cell.height);
    const cv::Point margin = cv::Point(kPanelSize - panel.image.size()) / 2;
    panel.image.copyTo(sheet(cv::Rect(corner + margin, panel.image.size())));
    cv::putText(sheet, panel.title, corner + cv::Point(2, -10), kFont, 0.68, cv::Scalar::all(255),
                1, cv::LINE_AA);
    const int caption_width = cv::getTextSize(panel.caption, kFont, 0.55, 1, nullptr).width;
    cv::putText(sheet, panel.caption, corner + cv::Point(kPanelSize.width - caption_width - 2, -10),
                kFont, 0.55, {176, 184, 196, 255}, 1, cv::LINE_AA);
  }
  return sheet;
}

}  // namespace cudavision::demo
