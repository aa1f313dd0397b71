"""Spanish."""

from ctxup.memory.language.base import BanWords, Language

_ASKS_TO_REMEMBER = (
    r"(?:^|[.!?:;,]\s|\n)\s*(?:(?:por favor|tambien|y|ok|vale),? )*"
    r"(?:(?:recuerd[ae]|recorda|acuerdate)(?:lo)?(?::| (?:que|de que|de \w+r|esto|eso|siempre|\w+r)\b)(?![^.!\n]*\?)"
    r"|(?:no|nunca) (?:te )?olvides?\b|(?:anota|apunta|memoriza)(?::| (?:que|esto|eso)\b)"
    r"|(?:ten|tenga) (?:en cuenta|presente)\b|toma nota\b)"
    r"|\b(?:de (?:ahora|aqui|hoy) en adelante|a partir de (?:ahora|hoy)|la proxima vez)\b"
    r"|(?:^|[.!?]\s|\n)\s*(?:por favor,? |en el futuro,? )?(?:siempre|nunca|jamas) (?:mas )?"
    r"(?!que\b|da\b|de\b|fue\b|es?\b|esta\b|he\b|me\b|tem\b|vi\b|fal[hl]a|funciona|aparece|acontece|sale|pasa)\w"
)
_CORRECTS = (
    r"^\s*no[,.!] +(?:usa|utiliza|haz|debes|tienes que|eso no|asi no)\b|^\s*(?:mal|incorrecto)[,.!] "
    r"|\b(?:eso|esto) (?:esta mal|es incorrecto|no es (?:correcto|asi|lo que))\b|\bte (?:equivocas|equivocaste)\b"
    r"|\b(?:ya )?te (?:lo )?(?:dije|he dicho)\b|\bcuantas veces (?:te )?(?:tengo|debo)\b"
    r"|\bdeja de (?:usar|hacer|agregar|anadir|escribir|crear|olvidar)\b|\bno (?:lo )?vuelvas a\b"
)


class _Bans(BanWords):
    negations = "nunca, jamas, no, ni, evita, evite, evitar, eviten, deja de, prohibido, bajo ningun concepto, nada de"
    contrasts = "en vez de, en vez del, en lugar de, en lugar del, y no, nunca"
    preferences = "prefiere a, prefiera a, preferir a, prefiere sobre"
    verdicts = """
    esta prohibido, esta prohibida, estan prohibidos, queda prohibido, no esta permitido, no estan permitidos,
    no se permite, no debe, nunca debe, no se debe
    """
    requirements = "siempre"
    not_orders = "si, cuando"
    neglects = "saltes, te saltes, omitas, omitir, ignores, edites, editar, modifiques, cambies, escribas"
    pronouns = "lo, eso, esto"
    reversals = "olvides, te olvides, olvide, olvidar, dejes de, necesitas, hace falta, es necesario, dudes"
    run_verbs = """
    ejecutes, ejecutar, ejecuta, ejecute, ejecuten, corras, correr, corre, corra, lances, lanzar, hagas, hacer, haga,
    haz, invoques
    """
    use_verbs = "uses, usar, usa, use, usen, usamos, utilices, utilizar, utiliza, utilice, llames, pases, pasar"
    fillers = """
    mas, el, la, los, las, un, una, a, ningun, comando, comandos, flag, opcion, directamente, directo, manualmente,
    localmente, aqui, a secas, de nuevo, otra vez, se, debe, debes, debemos, hay que, vuelvas a, el uso de, nunca, jamas
    """
    alternatives = "o, u, ni, y, y/o"
    means = "con, via, usando, utilizando, ejecutando, mediante, a traves de"
    examples = "como, por ejemplo, ej., ej, incluido, comandos"
    without = "sin"
    conditions = "sin, antes, despues, tras, hasta, a menos que, salvo, si, cuando, mientras, durante, excepto, para"
    timing = "sin, antes, despues, tras, hasta"
    places = "en, dentro, fuera, desde, contra, sobre"
    reasons = "porque, pues, ya que, que, pero, sino, entonces, usa, prefiere, siempre, y, solo"
    permissions = "pregunt, confirm, aprob, permi, autoriz, pedi, pida, solicit, usuario, avis, explicit"
    everywhere = """
    proyecto, proyectos, repo, repositorio, monorepo, maquina, instalar, instales, agregar, anadir, gestionar, paquete,
    paquetes, dependencia, dependencias, ejecutar, ejecutes, pruebas, tests, scripts
    """
    prose_endings = "cion, sion, dad, mente, miento, aje, ado, ada, ido, ida, ivo, iva, oso, osa, ble, ncia, ando"
    participle_endings = "ado, ada, ados, adas, ido, ida, idos, idas"
    idioms = (
        (r"(?:git )?(?:force[- ]?push|push forzado|(?:fuerces|forzar) (?:el |un )?push)", "git push --force"),
        (r"push (?:\w+ )?(?:a|en|sobre) (?:la )?(?:rama )?(main|master|develop)", r"git push \1"),
        (r"amend", "git commit --amend"),
        (r"(commit|push|rebase|stash)", r"git \1"),
    )


class Spanish(Language):
    bans = _Bans
    lasting_rule = (
        r"(?:^\W*|[,:;-] |\b(?:favor|y|pero|debes) )(?:nunca|siempre|jamas) (?:mas )?"
        r"(?:usa|uses|ejecuta|ejecutes|haz|hagas|crea|crees|edites|cambies|escrib[ea]s?|responde|pregunta|borres)\b"
        r"|\b(?:de (?:ahora|aqui) en adelante|a partir de (?:ahora|hoy))\b|^recuerda que\b"
    )
    one_off = r"\b(?:todavia|por ahora|de momento|esta vez)\b"
    stemmer = "spanish"
    letters = "ñ¿¡áéíóú"
    stop_words = """
    a ahi ahora al algo algun alguna algunas algunos alli antes aquel aquella aqui asi aun aunque bien cada como con
    contra cual cuales cualquier cuando cuanto de debe deben debo del desde despues donde e el ella ellas ellos en
    entonces entre era es esa esas ese eso esos esta estaba estan estar estas este esto estos estoy favor fue gracias
    gustaria ha hace hacer hacia hago han has hasta hay haz he hola la las le les lo los mas me mi mientras mis misma
    mismo mucha mucho muchos muy nada necesita necesito ni no nos nuestra nuestro o otra otras otro otros para pero
    podemos podria por porque puede pueden puedes puedo pues que quien quiere quiero se sea segun ser sera seria si sin
    sino sobre solo son su sus tambien te tenemos tener tengo tiene tienen toda todas todo todos tu tus un una unas uno
    unos usted va vamos voy y ya yo
    """
    lookalikes = "al con del e el en era es hay la lo o se sin solo son su y yo"
    very_common_words = """
    actual actualizar agregar anadir app archivo argumento arreglar ayudar bueno cambiar caso clase codigo comando
    comprobar contener continuar corregir corrige crear dato definir dos ejecutar ejemplo eliminar encontrar error
    escribir explicar fichero funcion funcionar implementar incluir intentar leccion leer linea lista llamar metodo
    modulo mostrar muestra nombre nota nuevo numero nunca objeto opcion paquete pasar permitir primero problema probar
    proyecto prueba revisar siempre siguiente sistema string tiempo tipo usa usar uso usuario utilizar valor ver
    verificar version vez
    """
    everyday_words = """
    abajo abrir acceso accion aceptar ajustar alto analizar ano antiguo aparecer aplicacion aplicar area arriba atributo
    aumentar automatico aviso azul bajo basico biblioteca blanco bloque borrar boton buscar caja campo cargar carpeta
    causa centro cerrar clave cliente color columna comentario comparar completo componente comportamiento comun
    condicion configuracion considerar contenido contexto control convertir copiar correcto cosa cuenta dar decir dejar
    dentro depender derecha desarrollo descripcion detalle devolver dia diferencia diferente directo directorio
    disponible documento editar elegir elemento empezar entender entrada enviar equipo espacio especifico esperar estado
    estilo estructura evento evitar facil fallo falso faltar fecha fin final forma formato formulario fuente fuera
    general generar grande grupo guardar herramienta hora hoy idea igual imagen importante importar informacion informe
    iniciar insertar instalar instancia interfaz izquierda lado lenguaje lento limite limpiar local logica lugar manera
    mantener marcar maximo mayor mejor mejorar menor menos mensaje mes minimo modelo modificar modo momento mover
    necesario negro nivel normal obtener ocurrir operacion orden original pagina palabra pantalla parametro parar
    parecer parte paso pedir pequeno persona plan poner posible posicion pregunta principal proceso programa propiedad
    propio punto quitar rapido recibir recurso reemplazar referencia regla repositorio resolver respuesta resultado rojo
    ruta saber salida seguir segundo seleccionar semana sencillo separar servicio servidor significar simple solucion
    tabla tamano tarea texto total trabajo tres ultimo unico vacio valido variable varios ventana verdad verde volver
    """
    stemming_endings = (("aciones", "ar"), ("acion", "ar"), ("iones", "ión"), ("ion", "ión"), ("enes", "en"))
    reminder_patterns = (_ASKS_TO_REMEMBER, _CORRECTS)
    reminder_cues = (
        *("recuerd", "recorda", "acuerd", "olvid", "anota", "apunta", "memoriza", "en cuenta", "presente", "toma nota"),
        *("adelante", "a partir", "proxima", "siempre", "nunca", "jamas", "no,", "no.", "no!", "mal,", "mal.", "mal!"),
        *("incorrecto", "eso ", "esto ", "equivoca", "dije", "dicho", "cuantas", "deja de", "vuelvas"),
    )
    go_on_phrases = (
        *("continua", "continue", "continuar", "continuemos", "continuamos", "sigue", "siga", "segui", "seguir"),
        *("sigamos", "seguimos", "prosigue", "prosiga", "adelante", "retoma", "retome", "retomar", "retomemos"),
        *("reanuda", "reanudar", "termina", "terminalo", "dale"),
    )
    go_on_fillers = """
    vale bueno bien si hola ahora pues y por favor porfa gracias puedes puede podes vamos a con de desde en donde lo la
    el te nos se que eso esto ahi dejamos dejaste dejo deje quedamos quedaste quedo paramos paro ibas ibamos estabas
    estabamos haciendo trabajando tarea trabajo conversacion sesion anterior ultima ayer
    """
