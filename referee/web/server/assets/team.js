// The form works without this. It only saves sending a file that the server would refuse.
const bot = document.getElementById("bot");
bot.addEventListener("change", () => {
  const tooLarge = bot.files[0]?.size > Number(bot.dataset.mostBytes);
  bot.setCustomValidity(tooLarge ? bot.dataset.tooLarge : "");
  if (tooLarge) bot.reportValidity();
});
