// Random tokens lack the markers and the punctuation at which an encoder's activations peak, and a
// classifier gives nearly the same scores for all of them. These texts were made up for the
// purpose.
#include "converter/samples/example_texts.h"

#include <array>

namespace rt::converter {
namespace {

struct Example {
  const char* question;
  const char* passage;
};

constexpr auto kExamples = std::to_array<Example>({
    {"Who runs the bakery?", "Maria Okafor has run the bakery on Mill Street in Leeds since 2009."},
    {"what causes tides", "Tides are caused by the pull of the Moon and the Sun on the oceans."},
    {"Is the film worth seeing?", "A warm, funny film, although the last half hour drags badly."},
    {"How long should rice cook?",
     "Rinse the rice, cover it with water and simmer for 15 minutes."},
    {"Why did the shares fall?", "Shares in Norden Steel fell 4.2% on Tuesday after weak orders."},
    {"reset my password",
     "Open Settings, choose \"Account\", and tap the link to get a new password."},
    {"Where was the final played?",
     "Brazil beat Italy 2-1 in the final, which was played in Madrid."},
    {"How was the hotel?", "The room was dirty and the staff were rude. I will never go back!"},
    {"symptoms of flu", "Influenza usually starts with a fever, a dry cough and aching muscles."},
    {"When did the bridge open?",
     "The bridge over the Danube opened in May 1896 (after six years)."},
    {"Does the battery last?", "It's not bad for the price, but the battery barely lasts a day."},
    {"What does a compiler do?",
     "A compiler translates source code, such as C++, into machine code."},
    {"Who met the minister?", "Dr. Chen of the World Health Organization met the Kenyan minister."},
    {"can i cancel the lease",
     "Either party may end this lease by giving 30 days' written notice."},
    {"Any plans for tonight?", "lol no idea, maybe pizza at sam's place?? text me when ur done :)"},
    {"What do pandas eat?",
     "Giant pandas live in the mountains of China and feed mostly on bamboo."},
    {"Did you like the concert?",
     "The orchestra played beautifully, and I loved every minute of it."},
    {"train to the airport",
     "Trains leave Central Station for the airport at 6:10, 6:40 and 7:10."},
    {"Who is in the garden?", "Two children and a brown dog are running through the wet grass."},
    {"What was the verdict?", "the plot is thin , the jokes are old , and yet it somehow works ."},
    {"Wo wohnt Frau Becker?", "Frau Becker wohnt seit drei Jahren mit ihrer Tochter in München."},
    {"¿Cuándo abre el museo?", "El museo de Sevilla abre a las diez y cierra los lunes."},
    {"Pourquoi est-il en retard ?",
     "Le train de Lyon est en retard à cause d'une tempête de neige."},
    {"Какая завтра погода?", "Завтра в Казани будет холодно, а вечером пойдёт дождь."},
    {"图书馆几点关门？", "学校的图书馆每天晚上九点关门，周末不开放。"},
});

}  // namespace

std::string example_text(bool pairs, Random& random) {
  const auto any = [&] {
    return kExamples[static_cast<size_t>(random.uniform() * kExamples.size()) % kExamples.size()];
  };
  const Example own = any();
  std::string text = own.passage;
  while (random.uniform() < 0.4) {
    const std::string other = any().passage;
    if (random.uniform() < 0.5) {
      text.append(" ").append(other);
    } else {
      text.insert(0, other + " ");
    }
  }
  const double kind = random.uniform();
  if (!pairs) return kind < 0.15 ? own.question : text;
  if (kind < 0.3) return text;
  return (kind < 0.8 ? own.question : any().question) + ("\t" + text);
}

}  // namespace rt::converter
