#include "ptx/parser/lexer.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::ptx {

ParseError::ParseError(std::string_view file, Diagnostic fault)
    : Error{fault.code, formatted("{}:{}:{}: {}", file, fault.position.line, fault.position.column,
                                  fault.message)},
      diagnostic{std::move(fault)} {}

namespace parser {
namespace {

constexpr std::size_t kLongestQuote = 40;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

template <class T, class... Format>
std::optional<T> read_all(std::string_view text, Format... format) {
  T value{};
  const auto [stop, error] =
      std::from_chars(text.data(), text.data() + text.size(), value, format...);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<Number> read_number(std::string_view text) {
  const std::string prefix = lower_case(text.substr(0, 2));
  if (prefix == "0f" || prefix == "0d") {
    const Type type = prefix == "0f" ? Type::f32 : Type::f64;
    const auto bits = read_all<std::uint64_t>(text.substr(2), 16);
    if (!bits || std::ssize(text) != 2 + bit_width(type) / 4) return std::nullopt;
    return ir::Float{type, *bits};
  }
  if (prefix != "0x" && text.find_first_of(".eE") != std::string_view::npos) {
    const auto value = read_all<double>(text);
    if (!value) return std::nullopt;
    return ir::Float{Type::f64, std::bit_cast<std::uint64_t>(*value)};
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  const int base = prefix == "0x" ? 16 : prefix == "0b" ? 2 : text.starts_with('0') ? 8 : 10;
  const auto value = read_all<std::uint64_t>(text.substr(base == 16 || base == 2 ? 2 : 0), base);
  if (!value) return std::nullopt;
  return ir::Integer{static_cast<std::int64_t>(*value)};
}

}  // namespace

Lexer::Lexer(std::string_view text, std::string_view file)
    : rest_{text}, file_{file}, line_start_{text.data()} {
  if (text.size() > kLargestPtx) {
    fail({1, 1}, formatted("the text has {} bytes, but the limit is {}", text.size(), kLargestPtx));
  }
  if (rest_.starts_with("\xef\xbb\xbf")) line_start_ += advance(3).size();
  next_ = scan();
}

void Lexer::fail(ir::Position position, std::string message) const {
  throw ParseError{file_, {.message = std::move(message), .position = position}};
}

void Lexer::unsupported(ir::Position position, std::string_view what) const {
  throw ParseError{
      file_, {ErrorCode::unsupported, formatted("ptxgen does not support {}", what), {}, position}};
}

void Lexer::unexpected(std::string_view what) const {
  fail(next_.position, next_.kind == TokenKind::end
                           ? formatted("expected {}, but the text ends", what)
                           : formatted("expected {}, but found '{}'", what,
                                       printable(next_.text.substr(0, kLongestQuote))));
}

ir::Position Lexer::here() const {
  return {line_, static_cast<int>(rest_.data() - line_start_) + 1};
}

std::string_view Lexer::advance(std::size_t count) {
  const std::string_view taken = rest_.substr(0, count);
  for (const char& c : taken) {
    if (c != '\n') continue;
    ++line_;
    line_start_ = &c + 1;
  }
  rest_.remove_prefix(taken.size());
  return taken;
}

void Lexer::skip_blanks() {
  comments_.clear();
  while (true) {
    advance(rest_.find_first_not_of(" \t\r\n\f\v"));
    const ir::Position position = here();
    if (rest_.starts_with("//")) {
      std::string_view text = advance(rest_.find_first_of("\r\n")).substr(2);
      if (text.starts_with(' ')) text.remove_prefix(1);
      if (line_ != last_token_line_) comments_.push_back({text, position});
    } else if (rest_.starts_with("/*")) {
      const std::size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) fail(position, "the comment is never closed");
      advance(end + 2);
    } else {
      return;
    }
  }
}

std::size_t Lexer::word_length() const {
  const bool takes_dots = rest_.front() != '.';
  std::size_t length = 1;
  while (length < rest_.size()) {
    const char c = rest_[length];
    if (is_letter(c) || is_digit(c) || (takes_dots && c == '.')) {
      ++length;
    } else if (rest_.substr(length, 2) == "::" &&
               rest_.rfind('.', length) != std::string_view::npos) {
      length += 2;
    } else {
      break;
    }
    if (length > kLongestWord)
      fail(here(), formatted("a word is longer than {} bytes", kLongestWord));
  }
  return length;
}

std::size_t Lexer::number_length() const {
  std::size_t length = word_length();
  const std::string_view mantissa = rest_.substr(0, length - 1);
  const bool exponent_follows =
      (rest_[length - 1] == 'e' || rest_[length - 1] == 'E') &&
      mantissa.find_first_not_of("0123456789.") == std::string_view::npos &&
      rest_.substr(length, 1).find_first_of("+-") == 0;
  if (!exponent_follows) return length;
  ++length;
  while (length < rest_.size() && is_digit(rest_[length])) ++length;
  return length;
}

std::size_t Lexer::string_length() const {
  bool escaped = false;
  for (std::size_t i = 1; i < rest_.size() && rest_[i] != '\n'; ++i) {
    if (rest_[i] == '"' && !escaped) return i + 1;
    escaped = !escaped && rest_[i] == '\\';
  }
  fail(here(), "the string is never closed");
}

Token Lexer::scan() {
  skip_blanks();
  const ir::Position position = here();
  last_token_line_ = line_;
  if (rest_.empty()) return {TokenKind::end, {}, position};
  const char first = rest_.front();
  const bool word_follows = rest_.size() > 1 && (is_letter(rest_[1]) || is_digit(rest_[1]));
  if (is_letter(first) || (first == '%' && word_follows))
    return {TokenKind::word, advance(word_length()), position};
  if (first == '.' && word_follows) return {TokenKind::directive, advance(word_length()), position};
  if (is_digit(first)) return {TokenKind::number, advance(number_length()), position};
  if (first == '"') return {TokenKind::string, advance(string_length()), position};
  if (first == '#') unsupported(position, "preprocessor lines");
  constexpr std::array<std::string_view, 8> kPairs{"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
  const bool is_pair = std::ranges::find(kPairs, rest_.substr(0, 2)) != kPairs.end();
  return {TokenKind::punctuation, advance(is_pair ? 2 : 1), position};
}

Token Lexer::take() {
  const Token taken = std::exchange(next_, scan());
  if (taken.text == "{") ++open_braces_;
  if (taken.text == "}") --open_braces_;
  return taken;
}

void Lexer::close_braces() {
  while (open_braces_ > 0 && next_.kind != TokenKind::end) take();
}

bool Lexer::accept(std::string_view text) {
  if (next_.text != text) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) unexpected(formatted("'{}'", text));
}

Token Lexer::expect(TokenKind kind, std::string_view what) {
  if (next_.kind != kind) unexpected(what);
  return take();
}

Token Lexer::name(std::string_view what) {
  if (next_.text == "_" || next_.text == "WARP_SZ" ||
      next_.text.find('.') != std::string_view::npos)
    unexpected(what);
  return expect(TokenKind::word, what);
}

std::string Lexer::string() {
  const std::string_view quoted = expect(TokenKind::string, "a string").text;
  return std::string{quoted.substr(1, quoted.size() - 2)};
}

Number Lexer::number() {
  const auto number = next_.kind == TokenKind::number ? read_number(next_.text) : std::nullopt;
  if (!number) unexpected("a number of at most 64 bits");
  take();
  return *number;
}

std::int64_t Lexer::integer(std::string_view what, std::int64_t lowest, std::int64_t highest) {
  const ir::Position position = next_.position;
  return within(number(), position, what, lowest, highest);
}

std::int64_t Lexer::within(const Number& number, ir::Position position, std::string_view what,
                           std::int64_t lowest, std::int64_t highest) const {
  const auto* whole = std::get_if<ir::Integer>(&number);
  if (whole == nullptr || whole->value < lowest || whole->value > highest) {
    fail(position, formatted("{} must be a whole number from {} to {}", what, lowest, highest));
  }
  return whole->value;
}

}  // namespace parser
}  // namespace ptxgen::ptx
