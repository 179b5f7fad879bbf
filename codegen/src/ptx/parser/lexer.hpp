#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <ptxgen/ptx/parser.hpp>

namespace ptxgen::ptx::parser {

enum class TokenKind {
  end,
  word,       ///< A name, a register or an opcode, with any dots inside it.
  directive,  ///< `.reg`, `.u32`
  number,
  string,
  punctuation,
};

using Number = std::variant<ir::Integer, ir::Float>;

struct Token {
  TokenKind kind = TokenKind::end;
  std::string_view text;
  ir::Position position;
};

/// A `//` comment with nothing before it on its line.
struct LineComment {
  std::string_view text;
  ir::Position position;
};

/// The tokens of a text, one at a time, and the errors that point at them.
class Lexer {
 public:
  Lexer(std::string_view text, std::string_view file);

  [[nodiscard]] const Token& peek() const { return next_; }
  Token take();

  /// The comments between the last token taken and the next.
  [[nodiscard]] const std::vector<LineComment>& comments() const { return comments_; }

  /// Takes the next token if it is `text`.
  bool accept(std::string_view text);
  void expect(std::string_view text);
  Token expect(TokenKind kind, std::string_view what);

  /// A word with no dot in it.
  Token name(std::string_view what);
  /// What stands between a string's quotes.
  std::string string();
  /// One number with no sign.
  Number number();
  std::int64_t integer(std::string_view what, std::int64_t lowest, std::int64_t highest);
  /// Fails unless the number is a whole one in that range.
  std::int64_t within(const Number& number, ir::Position position, std::string_view what,
                      std::int64_t lowest, std::int64_t highest) const;

  /// Skips to the end of all the braces that are open.
  void close_braces();

  [[noreturn]] void fail(ir::Position position, std::string message) const;
  [[noreturn]] void unsupported(ir::Position position, std::string_view what) const;
  /// Fails at the next token, which is not `what`.
  [[noreturn]] void unexpected(std::string_view what) const;

 private:
  [[nodiscard]] ir::Position here() const;
  std::string_view advance(std::size_t count);
  void skip_blanks();
  [[nodiscard]] std::size_t word_length() const;
  [[nodiscard]] std::size_t number_length() const;
  [[nodiscard]] std::size_t string_length() const;
  Token scan();

  std::string_view rest_;
  std::string_view file_;
  const char* line_start_;
  int line_ = 1;
  int open_braces_ = 0;
  int last_token_line_ = 0;
  std::vector<LineComment> comments_;
  Token next_;
};

}  // namespace ptxgen::ptx::parser
