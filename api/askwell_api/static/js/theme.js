// Not a module: it has to run before the first paint, or a dark page would flash white.
{
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");

  const apply = () => {
    root.dataset.theme = localStorage.getItem("theme") ?? systemTheme();
    root.classList.toggle("dark-mode", root.dataset.theme === "dark"); // Swagger UI's switch.
    dispatchEvent(new Event("themechange"));
  };

  apply();
  system.addEventListener("change", apply);
  addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const other = root.dataset.theme === "dark" ? "light" : "dark";
    if (other === systemTheme()) localStorage.removeItem("theme");
    else localStorage.setItem("theme", other);
    apply();
  });
}
