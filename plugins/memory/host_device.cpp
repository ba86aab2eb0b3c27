#include <optional>

#include "cpu/copy.hpp"
#include "plugins/log.hpp"
#include "plugins/memory/device.hpp"
#include "plugins/memory/host_pool.hpp"

namespace cudavision {
namespace {

class HostDevice final : public Device {
 public:
  explicit HostDevice(GstElement* element) : element_(element) {}

  void set_formats(const PadFormat& sink, const PadFormat& source) override {
    sink_ = sink;
    source_ = source;
  }

  void decide_allocation(const DownstreamAllocation& allocation) override {
    output_.decide_allocation(allocation.query);
  }

  std::unique_ptr<Frames> open(GstBuffer* input) override {
    return std::make_unique<HostFrames>(*this, input);
  }

 private:
  class HostFrames final : public Frames {
   public:
    HostFrames(HostDevice& device, GstBuffer* buffer) : device_(device), buffer_(buffer) {}

    const Frame& input() override {
      if (!input_) input_.emplace(buffer_, device_.sink_.info, GST_MAP_READ);
      return input_->view();
    }

    const Frame& output() override {
      const GstVideoInfo& info = device_.source_.info;
      if (!output_) output_.emplace(device_.output_.get_pool(info), info, GST_MAP_WRITE);
      return output_->view();
    }

    bool has_output() const override { return output_.has_value(); }

    Ptr<GstBuffer> finish_output() override {
      if (!output_ && device_.sink_.is_cuda) {
        GST_LOG_OBJECT(device_.element_, "downloading");
        cpu::copy_frame(input(), output());
      }
      return output_ ? output_->release() : nullptr;
    }

   private:
    HostDevice& device_;
    GstBuffer* buffer_;
    std::optional<MappedFrame> input_;
    std::optional<PooledFrame> output_;
  };

  GstElement* element_;
  PadFormat sink_{}, source_{};
  HostOutput output_{nullptr};
};

}  // namespace

std::unique_ptr<Device> make_host_device(GstElement* element) {
  return std::make_unique<HostDevice>(element);
}

}  // namespace cudavision
