// An LD_PRELOAD library that shows GLib's locks to ThreadSanitizer. They use futexes, which it
// cannot see. It has no effect on a program without the sanitizer.

#include <dlfcn.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the sanitizer's names
extern "C" [[gnu::weak]] void __tsan_acquire(void*);
extern "C" [[gnu::weak]] void __tsan_release(void*);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace {

void report_acquire(void* mutex) {
  if (__tsan_acquire != nullptr) __tsan_acquire(mutex);
}

void report_release(void* mutex) {
  if (__tsan_release != nullptr) __tsan_release(mutex);
}

template <class Function>
Function* find_original(Function*, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" void g_mutex_lock(void* mutex) {
  static const auto original = find_original(g_mutex_lock, __func__);
  original(mutex);
  report_acquire(mutex);
}

extern "C" void g_mutex_unlock(void* mutex) {
  static const auto original = find_original(g_mutex_unlock, __func__);
  report_release(mutex);
  original(mutex);
}

extern "C" void g_cond_wait(void* condition, void* mutex) {
  static const auto original = find_original(g_cond_wait, __func__);
  report_release(mutex);
  original(condition, mutex);
  report_acquire(mutex);
}

extern "C" int g_cond_wait_until(void* condition, void* mutex, long end_time) {
  static const auto original = find_original(g_cond_wait_until, __func__);
  report_release(mutex);
  const int result = original(condition, mutex, end_time);
  report_acquire(mutex);
  return result;
}
