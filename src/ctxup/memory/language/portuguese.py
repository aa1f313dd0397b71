"""Portuguese, as written in Brazil and in Portugal."""

from ctxup.memory.language.base import BanWords, Language

_ASKS_TO_REMEMBER = (
    r"(?:^|[.!?:;,]\s|\n)\s*(?:(?:por favor|tambem|e|ok|ah|voce pode|pode),? )*"
    r"(?:(?:se )?lembr[ea]r?(?:-se|-te)?(?::| (?:que|de que|disso|disto|sempre|de \w+r)\b)(?![^.!\n]*\?)"
    r"|(?:nao|nunca) (?:se |te )?esquec[ae]s?\b|(?:anote|anota|memorize|memoriza)(?::| (?:que|isso|isto|ai)\b)"
    r"|(?:tenha|tem) em (?:mente|conta)\b|guard[ae] (?:isso|isto|na memoria)\b)"
    r"|\b(?:de agora em diante|(?:daqui|de hoje) (?:em diante|p(?:a?ra) (?:a )?frente)|a partir de (?:agora|hoje))\b"
    r"|\b(?:da|na|para a) proxima vez\b"
    r"|(?:^|[.!?]\s|\n)\s*(?:por favor,? |no futuro,? )?(?:sempre|nunca|jamais) (?:mais )?"
    r"(?!que\b|da\b|de\b|foi\b|e\b|esta\b|tem\b|vi\b|falha|funciona|aparece|acontece|retorna|ocorre)\w"
)
_CORRECTS = (
    r"^\s*(?:nao|errado)[,.!] +(?!obrigad|valeu|tudo bem|esta (?:bom|otimo)|ta bom|precisa|sem problema)"
    r"|\b(?:isso|isto|voce) (?:esta|ta) (?:errad|incorret)|^\s*(?:esta|ta) errado\b|\bvoce errou\b"
    r"|\bnao (?:e|era|foi) (?:isso|assim|o que (?:eu )?pedi)\b"
    r"|\b(?:eu )?ja (?:te |lhe )?(?:disse|falei|avisei|pedi)\b|\bquantas vezes (?:eu )?(?:tenho|preciso|vou ter)\b"
    r"|\b(?:pare|para) de (?:usar|fazer|adicionar|escrever|criar|esquecer)\b"
    r"|\bnao fa[cz]as? (?:isso|isto) (?:de novo|novamente|outra vez)\b|\bnao fa[cz]as? mais (?:isso|isto)\b"
)


class _Bans(BanWords):
    negations = """
    nunca, jamais, nao, nem, evite, evita, evitar, evitem, pare de, para de, deixe de, proibido, vedado,
    em hipotese alguma, de jeito nenhum, nada de
    """
    contrasts = "em vez de, em vez do, em vez da, ao inves de, ao inves do, no lugar de, no lugar do, nao, nunca"
    preferences = "prefira a, prefira ao, prefere a, preferir a"
    verdicts = """
    e proibido, e proibida, esta proibido, esta proibida, sao proibidos, estao proibidos, e vedado, nao e permitido,
    nao sao permitidos, nao deve ser, nunca deve ser, nao pode ser, nao devem ser
    """
    requirements = "sempre"
    not_orders = "se, se voce, caso, quando, quando voce, ele, ela"
    neglects = "pule, pular, ignore, ignorar, edite, editar, altere, alterar, modifique, mexa, escreva"
    pronouns = "isso, isto, ele, esse, este"
    reversals = "esqueca, se esqueca, esquecer, esquecas, te esquecas, deixe de, deixar de, precisa, e preciso, hesite"
    run_verbs = """
    rode, rodar, roda, rodem, rodes, execute, executar, executa, executem, executes, corra, correr, corras, faca,
    fazer, facas, de, dar, digite, invoque
    """
    use_verbs = "use, usar, usa, usem, uses, usamos, utilize, utilizar, utiliza, utilizes, chame, chamar, passe, passar"
    fillers = """
    mais, o, a, os, as, um, uma, nenhum, comando, comandos, flag, opcao, diretamente, direto, manualmente, localmente,
    aqui, puro, sozinho, de novo, novamente, se, deve, devemos, deves, pode, e permitido, e para, o uso de, o uso do
    """
    alternatives = "ou, nem, e, e/ou"
    means = "com, via, usando, utilizando, rodando, executando, pelo, por meio de, atraves de, atraves do"
    examples = "como, tipo, por exemplo, ex., ex, incluindo, comandos"
    without = "sem"
    conditions = (
        "sem, antes, depois, apos, ate, a menos que, a nao ser que, se, quando, enquanto, durante, exceto, para"
    )
    timing = "sem, antes, depois, apos, ate"
    places = "em, no, na, nos, nas, neste, nesta, nesse, nessa, dentro, fora, contra"
    reasons = "porque, pois, ja que, que, mas, entao, use, prefira, sempre, e, so, apenas, somente"
    permissions = "pergunt, confirm, aprov, permi, autoriz, pedi, peca, solicit, usuario, utilizador, avis, explicit"
    everywhere = """
    projeto, projetos, repo, repositorio, monorepo, maquina, instalar, instale, adicionar, gerenciar, pacote, pacotes,
    dependencia, dependencias, rodar, rode, testes, scripts, hipotese
    """
    prose_endings = "cao, sao, dade, mente, mento, agem, ado, ada, ido, ida, ivo, iva, oso, osa, vel, ncia, ando"
    participle_endings = "ado, ada, ados, adas, ido, ida, idos, idas"
    idioms = (
        (
            r"(?:git )?(?:force[- ]?push|push forcado|push com force|(?:force|forcar) (?:o |um )?push)",
            "git push --force",
        ),
        (r"push (?:\w+ )?(?:na|no|em|para|pra|pro) (?:a |o )?(?:branch )?(main|master|develop)", r"git push \1"),
        (r"amend", "git commit --amend"),
        (r"(commit|push|rebase|stash)", r"git \1"),
    )


class Portuguese(Language):
    bans = _Bans
    lasting_rule = (
        r"(?:^\W*|[,:;-] |\b(?:favor|e|mas|deve) )(?:nunca|sempre|jamais) (?:mais )?"
        r"(?:use|usa|usar|rode|execute|faca|crie|edite|altere|escreva|responda|adicione|coloque|pergunte|apague|mexa)\b"
        r"|\b(?:de agora em diante|daqui (?:em diante|p(?:a?ra) (?:a )?frente)|a partir de (?:agora|hoje))\b"
        r"|^lembre(?:-se)? (?:de )?que\b"
    )
    one_off = r"\b(?:ainda|por enquanto|por agora|desta vez|dessa vez)\b"
    stemmer = "portuguese"
    letters = "ãõçâêôàáéíóú"
    stop_words = """
    a agora ai ainda algo algum alguma algumas alguns ali antes ao aos apenas apos aquela aquelas aquele aqueles aqui
    aquilo as assim ate bem cada com como consigo contra cujo da das de dela delas dele deles depois desde dessa desse
    desta deste deve devem devo disso disto do dos e ela elas ele eles em enquanto entao entre era eram essa essas esse
    esses esta estao estar estas estava este estes estou eu existe existem faca faco favor faz fazer fez foi for foram
    gostaria ha isso isto ja la lhe mais mas me mesma mesmo meu meus minha minhas muita muitas muito muitos na nada nao
    nas nem nessa nesse nesta neste no nos nossa nossas nosso nossos num numa o obrigada obrigado oi ola onde os ou
    outra outras outro outros para pela pelas pelo pelos pode podem podemos poderia pois por porque posso pra precisa
    preciso pro quais qual qualquer quando quanto que quem quer queria quero sao se seja sem sendo ser sera seria seu
    seus sim so sobre sua suas ta talvez tambem te tem temos tenho ter tinha toda todas todo todos tu tudo um uma umas
    uns vai vamos voce voces vou
    """
    lookalikes = "ai ali com e em era o os pro se sim ta um"
    very_common_words = """
    adicionar ajudar alterar aplicativo app argumento arquivo atual atualizar bom caso chamar classe codigo comando
    conter continuar corrigir corrija criar dado definir dois encontrar erro escrever executar exemplo explicar
    explique ficheiro funcao funcionar implementar incluir ler licao linha lista metodo modulo mostrar mudar nome nota
    novo numero nunca objeto opcao pacote padrao passar permitir primeiro problema projeto proximo remover retornar
    revisar rodar sempre sistema string tempo tentar teste tipo usar use uso usuario utilizador utilizar valor ver
    verificar versao vez
    """
    everyday_words = """
    abaixo abrir acao aceitar acessar acesso achar acima acontecer ajustar ajuste alto analisar ano antigo apagar
    aparecer aplicacao aplicar area atributo aumentar automatico aviso azul baixo basico biblioteca bloco botao branco
    buscar busque caixa caminho campo carregar causa centro certo chave cliente coisa colocar coloque coluna comecar
    comentario comparar completo componente comportamento comum condicao configuracao conseguir considerar conta
    conteudo contexto controle converter copiar cor correto dar data deixar dentro depender descricao desenvolvimento
    detalhe dia diferenca diferente direito direto diretorio disponivel dizer documento editar elemento entender entrada
    enviar equipe escolher espaco especifico esperar esquerda estado estilo estrutura etapa evento evitar exibir facil
    falha falso faltar fechar ferramenta ficar fim final fonte fora forma formato formulario frente geral gerar grande
    grupo hoje hora ideia igual imagem importante importar informacao iniciar inserir instalar instancia interface item
    janela lado lento limite limpar linguagem local logica lugar maior maneira manter marcar maximo melhor melhorar
    menor menos mensagem mes minimo modelo modificar modo momento mover necessario nivel normal obter ocorrer operacao
    ordem original pagina palavra parametro parar parecer parte pasta pedir pegar pequeno pergunta pessoa plano ponto
    posicao possivel preto principal processo procurar programa pronto propriedade proprio rapido receber recurso
    referencia regra relatorio repositorio resolver resposta resultado saber saida salvar seguinte seguir segundo
    selecionar semana separar servico servidor significar simples solucao substituir tabela tamanho tarefa tela texto
    tornar total trabalho tres trocar ultimo unico valido variavel varios vazio verdade verde vermelho voltar
    """
    stemming_endings = (
        *(("acoes", "ar"), ("acao", "ar"), ("coes", "ção"), ("cao", "ção"), ("oes", "ão"), ("aes", "ão"), ("ao", "ão")),
        *(("aveis", "ável"), ("avel", "ável"), ("iveis", "ível"), ("ivel", "ível"), ("eis", "el"), ("ais", "al")),
        *(("encias", "ência"), ("encia", "ência"), ("ancias", "ância"), ("ancia", "ância"), ("ens", "em")),
    )
    reminder_patterns = (_ASKS_TO_REMEMBER, _CORRECTS)
    reminder_cues = (
        *("lembr", "esquec", "anot", "memori", "em mente", "em conta", "guard", "diante", "frente", "a partir"),
        *("proxima", "sempre", "nunca", "jamais", "nao", "errad", "errou", "incorret", "ja ", "quantas"),
        *("pare de", "para de"),
    )
    go_on_phrases = (
        *("continua", "continue", "continuar", "continuemos", "continuando", "segue", "siga", "seguir", "prossiga"),
        *("prossegue", "prosseguir", "retoma", "retome", "retomar", "em frente", "termine", "termina", "manda ver"),
    )
    go_on_fillers = """
    beleza certo bom sim oi ola agora entao e por favor pf obrigado obrigada pode podes voce vc vamos vai va bora a o
    com de do da na onde que isso isto ai dai daqui gente nos eu ele parou paramos paraste parei ficamos estava
    estavamos fazendo trabalhando ponto tarefa trabalho conversa sessao anterior ultima ontem
    """
