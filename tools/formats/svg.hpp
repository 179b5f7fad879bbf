#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ptxgen::tools {

/// A drawing on a white page. Whatever its texts hold, they stay text.
class Svg {
 public:
  struct Rect {
    double x;
    double y;
    double width;
    double height;
  };

  struct Point {
    double x;
    double y;
  };

  enum class Anchor { start, middle, end };

  struct Font {
    double size = 12;
    Anchor anchor = Anchor::start;
    bool bold = false;
  };

  Svg(double width, double height) : width_{width}, height_{height} {}

  /// `tip` shows when the pointer rests on it.
  void rect(const Rect& area, std::string_view colour, std::string_view tip = {});

  void line(std::span<const Point> points, std::string_view colour);

  /// `y` is the height of the middle of the text.
  void text(double x, double y, std::string_view content, const Font& font);

  [[nodiscard]] std::string finish() const;

 private:
  double width_;
  double height_;
  std::string body_;
};

}  // namespace ptxgen::tools
