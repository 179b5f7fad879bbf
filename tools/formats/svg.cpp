#include "formats/svg.hpp"

#include "formats/unicode.hpp"

#include <ptxgen/support/format.hpp>

namespace ptxgen::tools {
namespace {

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : without_controls(std::string{text})) {
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

}  // namespace

void Svg::rect(const Rect& area, std::string_view colour, std::string_view tip) {
  body_ += formatted(R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" fill="{}")",
                     area.x, area.y, area.width, area.height, colour);
  body_ += tip.empty() ? "/>\n" : formatted("><title>{}</title></rect>\n", escape(tip));
}

void Svg::line(std::span<const Point> points, std::string_view colour) {
  body_ += formatted(R"(<polyline fill="none" stroke="{}" points=")", colour);
  for (const Point& point : points) body_ += formatted("{:.1f},{:.1f} ", point.x, point.y);
  body_ += "\"/>\n";
}

void Svg::text(double x, double y, std::string_view content, const Font& font) {
  constexpr std::string_view kAnchors[] = {"start", "middle", "end"};
  constexpr double kMiddleToBaseline = 0.35;
  body_ += formatted(
      R"(<text x="{:.1f}" y="{:.1f}" font-size="{:.1f}" text-anchor="{}"{}>{}</text>)", x,
      y + kMiddleToBaseline * font.size, font.size, kAnchors[static_cast<int>(font.anchor)],
      font.bold ? R"( font-weight="bold")" : "", escape(content));
  body_ += '\n';
}

std::string Svg::finish() const {
  return formatted(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
                   R"(viewBox="0 0 {0:.0f} {1:.0f}" font-family="sans-serif" fill="#222">)"
                   "\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{2}</svg>\n",
                   width_, height_, body_);
}

}  // namespace ptxgen::tools
