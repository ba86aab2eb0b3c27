#pragma once

#include <array>

// The projective algebra that the warp needs, in double.
namespace cudavision::warp {

// A point in homogeneous coordinates, or a line.
struct Vector {
  double x, y, w;

  constexpr Vector operator+(const Vector& b) const { return {x + b.x, y + b.y, w + b.w}; }
  constexpr Vector operator-(const Vector& b) const { return *this + b * -1; }
  constexpr Vector operator*(double factor) const { return {x * factor, y * factor, w * factor}; }
  constexpr double dot(const Vector& b) const { return x * b.x + y * b.y + w * b.w; }
  constexpr Vector cross(const Vector& b) const {
    return {y * b.w - w * b.y, w * b.x - x * b.w, x * b.y - y * b.x};
  }
};

// 3x3 and row-major. It maps column vectors, so `a * b` applies `b` first.
struct Matrix {
  std::array<double, 9> entries{1, 0, 0, 0, 1, 0, 0, 0, 1};

  static constexpr Matrix from_columns(const Vector& a, const Vector& b, const Vector& c) {
    return {{a.x, b.x, c.x, a.y, b.y, c.y, a.w, b.w, c.w}};
  }

  constexpr Vector row(int i) const {
    return {entries[3 * i], entries[3 * i + 1], entries[3 * i + 2]};
  }
  constexpr Vector column(int i) const { return {entries[i], entries[3 + i], entries[6 + i]}; }

  constexpr Vector operator*(const Vector& v) const {
    return {row(0).dot(v), row(1).dot(v), row(2).dot(v)};
  }
  constexpr Matrix operator*(const Matrix& b) const {
    return from_columns(*this * b.column(0), *this * b.column(1), *this * b.column(2));
  }
  constexpr Matrix operator*(double factor) const {
    return from_columns(column(0) * factor, column(1) * factor, column(2) * factor);
  }

  constexpr double determinant() const { return row(0).dot(row(1).cross(row(2))); }

  // The entries are not finite if the matrix is singular.
  constexpr Matrix inverse() const {
    return from_columns(row(1).cross(row(2)), row(2).cross(row(0)), row(0).cross(row(1))) *
           (1 / determinant());
  }

  bool operator==(const Matrix&) const = default;
};

}  // namespace cudavision::warp
