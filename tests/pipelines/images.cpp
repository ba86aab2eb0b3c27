#include <lcms2.h>
#include <libheif/heif.h>

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "tests/support/scenes.hpp"
#include "tests/support/workspace.hpp"

// cudavision's still images, against OpenCV's codecs. Matrices are BGR.
namespace cudavision::test::images_suite {
namespace {

cv::Mat read_image(const Workspace& workspace, const std::string& name,
                   int flags = cv::IMREAD_UNCHANGED) {
  return cv::imread(workspace / name, flags);
}

// Returns the output for the input file `name`, which must give no notice.
cv::Mat save_image(const Workspace& workspace, const std::string& name,
                   const std::string& output = "out.png") {
  assert_equal(
      workspace.run(format_text("cudavision {} cudawarp --overwrite -o {} 2>&1", name, output)),
      "");
  return read_image(workspace, output);
}

void assert_near(const cv::Mat& actual, const cv::Mat& expected, double tolerance,
                 int norm = cv::NORM_INF) {
  assert_equal(actual.size(), expected.size());
  assert_equal(actual.type(), expected.type());
  const size_t divisor = norm == cv::NORM_L1 ? actual.total() * actual.channels() : 1;
  g_assert_cmpfloat(cv::norm(actual, expected, norm) / static_cast<double>(divisor), <=, tolerance);
}

cv::Mat make_random_image(int type) {
  cv::Mat image(random_int(1, 70), random_int(1, 70), type);
  cv::RNG(g_test_rand_int())
      .fill(image, cv::RNG::UNIFORM, 1, CV_MAT_DEPTH(type) == CV_8U ? 256 : 65536);
  return image;
}

cv::Mat3b make_smooth_image() {
  cv::Mat3b image;
  cv::GaussianBlur(make_scene(1, {96, 64}), image, {}, 4);
  return image;
}

void write_jpeg_with_segment(const Workspace& workspace, const std::string& name,
                             const cv::Mat& image, char marker, const std::string& contents) {
  std::vector<uint8_t> jpeg;
  cv::imencode(".jpg", image, jpeg);
  const size_t size = contents.size() + 2;
  const std::string segment =
      std::string{'\xff', marker, static_cast<char>(size >> 8), static_cast<char>(size)} + contents;
  std::ofstream(workspace / name) << std::string(jpeg.begin(), jpeg.end()).insert(2, segment);
}

void test_lossless_formats_keep_every_bit() {
  const Workspace workspace;
  for (const int type : {CV_8UC1, CV_8UC3, CV_8UC4, CV_16UC1, CV_16UC3}) {
    const cv::Mat image = make_random_image(type);
    cv::imwrite(workspace / "in.png", image);
    // 16-bit color passes through the elements as YUV.
    const double tolerance = type == CV_16UC3 ? 1 : 0;
    assert_near(save_image(workspace, "in.png"), image, tolerance);
    save_image(workspace, "in.png", "out.tif");
    assert_near(save_image(workspace, "out.tif"), image, 2 * tolerance);
    if (type != CV_8UC4) assert_near(read_image(workspace, "out.tif"), image, tolerance);
  }
}

void test_tiff_layouts_are_read() {
  const Workspace workspace;
  for (const auto& [type, options] : {std::pair{CV_16UC3, "-c packbits -B"},
                                      {CV_16UC3, "-t -w 16 -l 32"},
                                      {CV_16UC1, "-c zip -8"},
                                      {CV_8UC3, "-p separate"},
                                      {CV_8UC3, "-c jpeg -r 16"}}) {
    cv::imwrite(workspace / "plain.tif", make_random_image(type));
    workspace.run(format_text("tiffcp {} plain.tif in.tif", options));
    assert_near(save_image(workspace, "in.tif"), read_image(workspace, "in.tif"),
                type == CV_16UC3 ? 1 : 0);
  }
  const cv::Mat bilevel = make_random_image(CV_8UC1) > 128;
  cv::imwrite(workspace / "in.pbm", bilevel);
  workspace.run("ppm2tiff -c g4 in.pbm in.tif");
  assert_near(save_image(workspace, "in.tif"), bilevel, 0);
}

void test_jpeg_and_webp_equal_opencv() {
  const Workspace workspace;
  for (const char* name : {"in.jpg", "in.webp", "in.BMP"}) {
    cv::imwrite(workspace / name, make_random_image(CV_8UC3));
    assert_near(save_image(workspace, name), read_image(workspace, name), 0);
  }
  // A phone's JPEG file holds more than one image.
  assert_equal(workspace.run("cat in.jpg in.jpg > two.jpg; cudavision two.jpg cudahsvhist | wc -l"),
               "1\n");
  cv::imwrite(workspace / "in.png", make_smooth_image());
  for (const char* name : {"out.jpg", "out.webp"})
    assert_near(save_image(workspace, "in.png", name), make_smooth_image(), 3, cv::NORM_L1);
}

void test_bmp_layouts_are_read() {
  const Workspace workspace;
  cv::imwrite(workspace / "in.png", make_random_image(CV_8UC3));
  for (const std::string format : {"monob", "pal8", "rgb565", "rgb555", "bgra"}) {
    workspace.run(
        format_text("ffmpeg -v error -y -i in.png -pix_fmt {} in.bmp; ffmpeg -v error -y -i in.bmp "
                    "-pix_fmt rgb24 expected.png",
                    format));
    assert_near(save_image(workspace, "in.bmp"), read_image(workspace, "expected.png"),
                format.starts_with("rgb") ? 1 : 0);
  }
  // 4x2 pixels of RLE8, from the bottom: a run of four, then three literals and a run of one.
  workspace.run(
      R"(python3 -c 'import struct, sys; sys.stdout.buffer.write(b"BM" + struct.pack("<6I2H6I", 0, 0, 62, 40, 4, 2, 1, 8, 1, 16, 0, 0, 2, 0) + bytes([9, 9, 9, 0, 200, 200, 200, 0, 4, 1, 0, 0, 0, 3, 0, 1, 0, 0, 1, 1, 0, 1]))' > in.bmp)");
  save_image(workspace, "in.bmp");
  assert_near(read_image(workspace, "out.png", cv::IMREAD_GRAYSCALE),
              cv::Mat(std::vector<uint8_t>{9, 200, 9, 200, 200, 200, 200, 200}).reshape(1, 2), 0);
}

void test_heic_and_avif_are_read() {
  const Workspace workspace;
  const cv::Mat3b expected = make_smooth_image();
  for (const heif_compression_format format : {heif_compression_HEVC, heif_compression_AV1}) {
    if (!heif_have_encoder_for_format(format)) return g_test_skip("libheif has no encoder");
    heif_context* context = heif_context_alloc();
    heif_encoder* encoder = nullptr;
    heif_image* image = nullptr;
    heif_context_get_encoder_for_format(context, format, &encoder);
    heif_encoder_set_lossy_quality(encoder, 95);
    heif_image_create(expected.cols, expected.rows, heif_colorspace_RGB,
                      heif_chroma_interleaved_RGB, &image);
    heif_image_add_plane(image, heif_channel_interleaved, expected.cols, expected.rows, 8);
    int stride = 0;
    uint8_t* pixels = heif_image_get_plane(image, heif_channel_interleaved, &stride);
    cv::cvtColor(expected, cv::Mat(expected.size(), CV_8UC3, pixels, stride), cv::COLOR_BGR2RGB);
    heif_context_encode_image(context, image, encoder, nullptr, nullptr);
    heif_context_write_to_file(context, (workspace / "in").c_str());
    heif_image_release(image);
    heif_encoder_release(encoder);
    heif_context_free(context);
    assert_near(save_image(workspace, "in"), expected, 2, cv::NORM_L1);
  }
}

void test_transparency_is_kept() {
  const Workspace workspace;
  const cv::Mat image = make_random_image(CV_16UC4);
  cv::imwrite(workspace / "in.png", image);
  assert_equal(workspace.run("cudavision in.png cudawarp -o out.png 2>&1"),
               "cudavision: out.png is saved without 16-bit depth\n");
  cv::Mat expected;
  image.convertTo(expected, CV_8U, 1.0 / 257);
  cv::Mat alpha;
  cv::extractChannel(expected, alpha, 3);
  expected.setTo(0, alpha == 0);
  cv::Mat actual = read_image(workspace, "out.png");
  assert_near(actual.setTo(0, alpha == 0), expected, 0);

  // A tRNS chunk makes black transparent.
  cv::imwrite(workspace / "in.png", cv::Mat3b({1, 2}, {{0, 0, 0}, {1, 2, 3}}));
  workspace.run(
      R"(python3 -c 'import zlib; d = open("in.png", "rb").read(); c = b"tRNS" + bytes(6); open("in.png", "wb").write(d[:33] + bytes([0, 0, 0, 6]) + c + zlib.crc32(c).to_bytes(4) + d[33:])')");
  assert_near(save_image(workspace, "in.png"), cv::Mat4b({1, 2}, {{0, 0, 0, 0}, {1, 2, 3, 255}}),
              0);
}

void test_orientation_is_applied_to_each_image() {
  using namespace std::string_literals;
  const Workspace workspace;
  const cv::Mat image = make_random_image(CV_8UC3);
  for (char orientation = 1; orientation <= 8; ++orientation)
    write_jpeg_with_segment(workspace, format_text("{:03}.jpg", 2 * orientation), image, '\xe1',
                            "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s +
                                orientation + std::string(6, 0));
  assert_near(save_image(workspace, "012.jpg"), read_image(workspace, "012.jpg", cv::IMREAD_COLOR),
              0);
  save_image(workspace, "%03d.jpg", "all.tif");
  std::vector<cv::Mat> pages;
  cv::imreadmulti(workspace / "all.tif", pages);
  assert_equal(pages.size(), size_t{8});
  for (size_t i = 0; i < pages.size(); ++i)
    assert_near(pages[i],
                read_image(workspace, format_text("{:03}.jpg", 2 * i + 2), cv::IMREAD_COLOR), 0);
}

void test_pages_are_frames() {
  const Workspace workspace;
  const std::vector pages{make_random_image(CV_8UC3), make_random_image(CV_16UC1),
                          make_random_image(CV_8UC1)};
  cv::imwrite(workspace / "in.tif", pages);
  assert_equal(workspace.run("cudavision - cudahsvhist -o out.tif < in.tif | cut -c-5 | xargs"),
               "0.000 0.040 0.080\n");
  std::vector<cv::Mat> saved;
  cv::imreadmulti(workspace / "out.tif", saved, cv::IMREAD_UNCHANGED);
  assert_equal(saved.size(), pages.size());
  for (size_t i = 0; i < pages.size(); ++i) assert_near(saved[i], pages[i], 0);
  assert_single_match({workspace.run("cudavision in.tif cudawarp -o out.png 2>&1")},
                      "*without the pages after the first*");
}

// The profile swaps red and blue.
void test_icc_profile_is_kept_or_applied() {
  using namespace std::string_literals;
  if (!has_element("x264enc")) return;
  cmsHPROFILE profile = cmsCreate_sRGBProfile();
  const auto red = *static_cast<cmsCIEXYZ*>(cmsReadTag(profile, cmsSigRedColorantTag));
  const auto blue = *static_cast<cmsCIEXYZ*>(cmsReadTag(profile, cmsSigBlueColorantTag));
  cmsWriteTag(profile, cmsSigRedColorantTag, &blue);
  cmsWriteTag(profile, cmsSigBlueColorantTag, &red);
  std::string bytes(4096, 0);
  cmsUInt32Number size = bytes.size();
  cmsSaveProfileToMem(profile, bytes.data(), &size);
  cmsSaveProfileToMem(profile, nullptr, &size);
  cmsCloseProfile(profile);

  const Workspace workspace;
  write_jpeg_with_segment(workspace, "0.jpg", cv::Mat3b(32, 32, {200, 100, 0}), '\xe2',
                          "ICC_PROFILE\0\1\1"s + bytes);
  workspace.run(
      " from=0.jpg; for to in 1.png 2.tif 3.webp 4.jpg 5.mp4; do cudavision $from cudawarp -o $to; "
      "from=$to; done");
  std::ostringstream saved;
  saved << std::ifstream(workspace / "4.jpg").rdbuf();
  g_assert_true(saved.str().contains(bytes.substr(0, size)));
  g_assert_cmpfloat(
      cv::norm(cv::Vec3i(workspace.read_first_frame("5.mp4")(9, 9)) - cv::Vec3i(200, 100, 0)), <,
      12);
}

void test_bad_images_name_the_cause() {
  const Workspace workspace;
  for (const char* name : {"a.png", "a.jpg", "a.bmp"}) {
    cv::imwrite(workspace / name, make_scene(1));
    const ProcessResult process = workspace.run_unchecked(
        format_text("truncate -s -2000 {0}; cudavision {0} cudahsvhist", name));
    assert_single_match({process.out + process.err}, "0.000 *\ncudavision: a.* is damaged: *\n");
    g_assert_cmpint(process.status, ==, 3);
  }
  // The header alone says 30000x30000.
  workspace.run(
      R"(python3 -c 'import zlib; d = open("a.png", "rb").read(); c = b"IHDR" + (30000).to_bytes(4) * 2 + d[24:29]; open("big.png", "wb").write(d[:12] + c + zlib.crc32(c).to_bytes(4) + d[33:99])'; head -c 20 a.png > short.png)");
  assert_single_match({workspace.run_unchecked("cudavision big.png cudawarp").err},
                      "cudavision: cannot read big.png: a 30000x30000 image exceeds the limit*");
  assert_single_match({workspace.run_unchecked("cudavision short.png cudawarp").err},
                      "cudavision: cannot read short.png: *truncated\n");
  cv::imwrite(workspace / "2.png", make_scene(1));
  const ProcessResult process =
      workspace.run_unchecked("cp short.png 1.png; cudavision %d.png cudahsvhist");
  assert_single_match({process.out + process.err},
                      "0.000 *\ncudavision: %d.png is damaged: 1.png: *\n");
  assert_single_match(
      {workspace.run_unchecked("cudavision %d.png cudawarp --overwrite -o 2.png").err},
      "*never overwritten\n");
}

const Suite suite([] {
  add_test("/images/lossless-formats-keep-every-bit", test_lossless_formats_keep_every_bit);
  add_test("/images/tiff-layouts-are-read", test_tiff_layouts_are_read);
  add_test("/images/jpeg-and-webp-equal-opencv", test_jpeg_and_webp_equal_opencv);
  add_test("/images/bmp-layouts-are-read", test_bmp_layouts_are_read);
  add_test("/images/heic-and-avif-are-read", test_heic_and_avif_are_read);
  add_test("/images/transparency-is-kept", test_transparency_is_kept);
  add_test("/images/orientation-is-applied-to-each-image",
           test_orientation_is_applied_to_each_image);
  add_test("/images/pages-are-frames", test_pages_are_frames);
  add_test("/images/icc-profile-is-kept-or-applied", test_icc_profile_is_kept_or_applied);
  add_test("/images/bad-images-name-the-cause", test_bad_images_name_the_cause);
});

}  // namespace
}  // namespace cudavision::test::images_suite
