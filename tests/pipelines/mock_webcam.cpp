// An LD_PRELOAD library that makes /dev/zero a V4L2 webcam with the modes 480p120 and 1080p30.
// Every frame is the 1080p file named by MOCK_WEBCAM, in YUY2 or, by its extension, JPEG. It
// disconnects after kFramesPerConnection frames, and can be opened again.

#include <fcntl.h>
#include <linux/videodev2.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdarg>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <mutex>
#include <thread>

namespace {

struct Mode {
  unsigned width, height, rate;
};
constexpr std::array<Mode, 2> kModes{{{640, 480, 120}, {1920, 1080, 30}}};

const Mode& find_mode(unsigned width) { return kModes[width > kModes[0].width ? 1 : 0]; }

constexpr unsigned kFramesPerConnection = 20;

bool is_webcam(int file) {
  struct stat status{};
  return fstat(file, &status) == 0 && status.st_rdev == makedev(1, 5);
}

class Webcam {
 public:
  // Returns 0 or an errno.
  int handle_ioctl(unsigned request, void* argument) {
    if (request == VIDIOC_DQBUF) std::this_thread::sleep_for(std::chrono::milliseconds(33));
    const std::scoped_lock lock(mutex_);
    switch (request) {
      case VIDIOC_QUERYCAP:
        *static_cast<v4l2_capability*>(argument) = {
            .driver = "uvcvideo", .capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING};
        return 0;
      case VIDIOC_ENUMINPUT: return accept_only_first(static_cast<v4l2_input*>(argument)->index);
      case VIDIOC_ENUM_FMT: return enumerate(*static_cast<v4l2_fmtdesc*>(argument));
      case VIDIOC_ENUM_FRAMESIZES: return enumerate(*static_cast<v4l2_frmsizeenum*>(argument));
      case VIDIOC_ENUM_FRAMEINTERVALS: return enumerate(*static_cast<v4l2_frmivalenum*>(argument));
      case VIDIOC_S_FMT:
        if (is_streaming_) return EBUSY;
        mode_ = find_mode(static_cast<v4l2_format*>(argument)->fmt.pix.width);
        [[fallthrough]];
      case VIDIOC_G_FMT:
        static_cast<v4l2_format*>(argument)->fmt.pix = make_format(mode_);
        return 0;
      case VIDIOC_TRY_FMT: return adjust_format(static_cast<v4l2_format*>(argument)->fmt.pix);
      case VIDIOC_G_PARM:
      case VIDIOC_S_PARM:
        static_cast<v4l2_streamparm*>(argument)->parm.capture = {
            .capability = V4L2_CAP_TIMEPERFRAME, .timeperframe = {1, mode_.rate}};
        return 0;
      case VIDIOC_REQBUFS:
        return static_cast<v4l2_requestbuffers*>(argument)->memory == V4L2_MEMORY_MMAP ? 0 : EINVAL;
      case VIDIOC_QUERYBUF:
        static_cast<v4l2_buffer*>(argument)->length = make_format(mode_).sizeimage;
        return 0;
      // As with a real webcam, this makes v4l2src offer DMABuf.
      case VIDIOC_EXPBUF: return export_buffer(*static_cast<v4l2_exportbuffer*>(argument));
      case VIDIOC_QBUF: return enqueue(*static_cast<v4l2_buffer*>(argument));
      case VIDIOC_DQBUF: return dequeue(*static_cast<v4l2_buffer*>(argument));
      case VIDIOC_STREAMON: is_streaming_ = true; return 0;
      case VIDIOC_STREAMOFF: return stop();
      default: return ENOTTY;
    }
  }

  int open_image() const { return open(image_.c_str(), O_RDWR); }

 private:
  static int accept_only_first(unsigned index) { return index == 0 ? 0 : EINVAL; }

  int adjust_format(v4l2_pix_format& format) const {
    format = make_format(find_mode(format.width));
    return 0;
  }

  v4l2_pix_format make_format(const Mode& mode) const {
    const bool is_jpeg = image_.extension() == ".jpg";
    return {.width = mode.width,
            .height = mode.height,
            .pixelformat = is_jpeg ? V4L2_PIX_FMT_MJPEG : V4L2_PIX_FMT_YUYV,
            .field = V4L2_FIELD_NONE,
            .bytesperline = is_jpeg ? 0 : 2 * mode.width,
            .sizeimage = 2 * mode.width * mode.height,
            .colorspace = V4L2_COLORSPACE_SRGB};
  }

  int enumerate(v4l2_fmtdesc& entry) const {
    entry.pixelformat = make_format(mode_).pixelformat;
    return accept_only_first(entry.index);
  }

  static int enumerate(v4l2_frmsizeenum& entry) {
    if (entry.index >= kModes.size()) return EINVAL;
    entry.type = V4L2_FRMSIZE_TYPE_DISCRETE;
    entry.discrete = {kModes[entry.index].width, kModes[entry.index].height};
    return 0;
  }

  static int enumerate(v4l2_frmivalenum& entry) {
    entry.type = V4L2_FRMIVAL_TYPE_DISCRETE;
    entry.discrete = {1, find_mode(entry.width).rate};
    return accept_only_first(entry.index);
  }

  int export_buffer(v4l2_exportbuffer& buffer) const {
    if (buffer.index >= VIDEO_MAX_FRAME) return EINVAL;
    buffer.fd = open_image();
    return 0;
  }

  int enqueue(v4l2_buffer& buffer) {
    buffer.flags = V4L2_BUF_FLAG_QUEUED;
    queued_.push_back(buffer);
    return 0;
  }

  int dequeue(v4l2_buffer& buffer) {
    if (queued_.empty()) return EINVAL;
    if (frame_count_ == kFramesPerConnection) return ENODEV;
    buffer = queued_.front();
    queued_.pop_front();
    buffer.flags = 0;
    buffer.field = V4L2_FIELD_NONE;
    buffer.bytesused =
        std::min<size_t>(std::filesystem::file_size(image_), make_format(mode_).sizeimage);
    buffer.sequence = frame_count_++;
    return 0;
  }

  int stop() {
    is_streaming_ = false;
    queued_.clear();
    frame_count_ = 0;
    return 0;
  }

  const std::filesystem::path image_ = std::getenv("MOCK_WEBCAM");
  std::mutex mutex_;
  Mode mode_ = kModes[0];
  std::deque<v4l2_buffer> queued_;
  bool is_streaming_ = false;
  unsigned frame_count_ = 0;
};

Webcam& get_webcam() {
  static Webcam instance;
  return instance;
}

}  // namespace

extern "C" int ioctl(int file, unsigned long request, ...) noexcept {
  va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  if (!is_webcam(file)) return static_cast<int>(syscall(SYS_ioctl, file, request, argument));
  errno = get_webcam().handle_ioctl(request, argument);
  return errno == 0 ? 0 : -1;
}

extern "C" void* mmap64(void* address, size_t length, int access, int flags, int file,
                        off64_t offset) noexcept {
  const int image = is_webcam(file) ? get_webcam().open_image() : -1;
  const long mapped =
      syscall(SYS_mmap, address, length, access, flags, image < 0 ? file : image, offset);
  if (image >= 0) close(image);
  return reinterpret_cast<void*>(mapped);
}
